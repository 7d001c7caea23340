//! Builds a graph from nested expressions. Every matrix has a row for each input row.

use std::cell::RefCell;

use super::proto::{Attribute, DataType, GraphProto, Node, Tensor, ValueInfo};
use crate::error::{Error, Result};

pub const ML_DOMAIN: &str = "ai.onnx.ml";
const ML_OPERATORS: [&str; 2] = ["LabelEncoder", "TreeEnsembleRegressor"];

/// Protobuf parsers reject messages over 2 GiB.
pub const MAX_FILE_SIZE: usize = i32::MAX as usize;

/// A tensor in a [`Graph`].
#[derive(Debug, Clone, Copy)]
pub struct TensorId(usize);

#[derive(Default)]
pub struct Graph {
    proto: RefCell<GraphProto>,
    tensor_names: RefCell<Vec<String>>,
}

pub fn create_size_error() -> Error {
    Error::data("the model is too large for ONNX: its dense matrices exceed the limit of 2 GiB")
}

impl Graph {
    pub fn into_proto(self) -> GraphProto {
        GraphProto { name: "comite".into(), ..self.proto.into_inner() }
    }

    /// Declares an input matrix. Underscores are appended to `name` until it is unique.
    pub fn add_input(&self, name: &str, data_type: DataType, column_count: usize) -> TensorId {
        let mut name = name.to_owned();
        while ["", "label", "probabilities"].contains(&&*name)
            || self.tensor_names.borrow().contains(&name)
        {
            name.push('_');
        }
        self.proto.borrow_mut().input.push(ValueInfo::new(&name, data_type, Some(column_count)));
        self.register_name(name)
    }

    /// Declares an output: a matrix if it has a `column_count`, and otherwise a vector.
    pub fn add_output(
        &self,
        name: &str,
        tensor: TensorId,
        data_type: DataType,
        column_count: Option<usize>,
    ) {
        self.push_node("Identity", &[tensor], Vec::new(), self.register_name(name.into()));
        self.proto.borrow_mut().output.push(ValueInfo::new(name, data_type, column_count));
    }

    pub fn apply_op(&self, operator: &str, inputs: &[TensorId]) -> TensorId {
        self.apply_op_with(operator, inputs, [])
    }

    pub fn apply_op_with<const N: usize>(
        &self,
        operator: &str,
        inputs: &[TensorId],
        attributes: [Attribute; N],
    ) -> TensorId {
        self.push_node(operator, inputs, attributes.into(), self.create_id())
    }

    /// Applies a binary operator to `tensor` and `scalar`.
    pub fn apply_scalar(&self, operator: &str, tensor: TensorId, scalar: f64) -> TensorId {
        self.apply_op(operator, &[tensor, self.add_scalar(scalar)])
    }

    /// Applies a binary operator to `matrix` and one of `values` for each of its columns.
    pub fn apply_per_column(
        &self,
        operator: &str,
        matrix: TensorId,
        values: impl IntoIterator<Item = f64>,
    ) -> TensorId {
        self.apply_op(operator, &[matrix, self.add_doubles(values)])
    }

    /// Clips to the range from `-limit` to `limit`.
    pub fn clip_values(&self, tensor: TensorId, limit: f64) -> TensorId {
        self.apply_scalar("Min", self.apply_scalar("Max", tensor, -limit), limit)
    }

    pub fn cast_values(&self, tensor: TensorId, data_type: DataType) -> TensorId {
        self.apply_op_with("Cast", &[tensor], [Attribute::from_int("to", data_type as i64)])
    }

    /// Rounds double-precision values to the nearest `f32`, and keeps their type.
    pub fn round_to_single(&self, tensor: TensorId) -> TensorId {
        self.cast_values(self.cast_values(tensor, DataType::Float), DataType::Double)
    }

    pub fn concat_rows(&self, tensors: &[TensorId]) -> TensorId {
        self.apply_op_with("Concat", tensors, [Attribute::from_int("axis", 0)])
    }

    pub fn concat_columns(&self, matrices: &[TensorId]) -> TensorId {
        self.apply_op_with("Concat", matrices, [Attribute::from_int("axis", 1)])
    }

    pub fn select_columns(
        &self,
        matrix: TensorId,
        indices: impl IntoIterator<Item = usize>,
    ) -> TensorId {
        let indices = self.add_integers(indices.into_iter().map(|index| index as i64));
        self.apply_op_with("Gather", &[matrix, indices], [Attribute::from_int("axis", 1)])
    }

    /// Reduces each row to one value, giving a matrix of one column.
    pub fn reduce_rows(&self, operator: &str, matrix: TensorId) -> TensorId {
        self.apply_op_with(operator, &[matrix], [Attribute::from_ints("axes", vec![1])])
    }

    /// A vector with the index of each row's first maximum.
    pub fn find_argmax(&self, matrix: TensorId) -> TensorId {
        let attributes = [Attribute::from_int("axis", 1), Attribute::from_int("keepdims", 0)];
        self.apply_op_with("ArgMax", &[matrix], attributes)
    }

    /// Multiplies `left` by a constant matrix whose `nonzeros` are (row, column, value).
    /// The file stores the constant in single precision, as the model does.
    pub fn multiply_matrix(
        &self,
        left: TensorId,
        [row_count, column_count]: [usize; 2],
        nonzeros: impl IntoIterator<Item = (usize, usize, f32)>,
    ) -> Result<TensorId> {
        let used_bytes: usize =
            self.proto.borrow().initializer.iter().map(|tensor| tensor.raw_data.len()).sum();
        let max_value_count = MAX_FILE_SIZE.saturating_sub(used_bytes) / size_of::<f32>();
        if row_count.saturating_mul(column_count) > max_value_count {
            return Err(create_size_error());
        }
        let mut dense = vec![0.0; row_count * column_count];
        for (row, column, value) in nonzeros {
            dense[row * column_count + column] += value;
        }
        let bytes = dense.into_iter().flat_map(f32::to_le_bytes).collect();
        let right = self.add_raw_data(DataType::Float, &[row_count, column_count], bytes);
        Ok(self.apply_op("MatMul", &[left, self.cast_values(right, DataType::Double)]))
    }

    pub fn add_scalar(&self, value: f64) -> TensorId {
        self.add_raw_data(DataType::Double, &[], value.to_le_bytes().into())
    }

    pub fn add_doubles(&self, values: impl IntoIterator<Item = f64>) -> TensorId {
        let bytes: Vec<u8> = values.into_iter().flat_map(f64::to_le_bytes).collect();
        self.add_raw_data(DataType::Double, &[bytes.len() / size_of::<f64>()], bytes)
    }

    pub fn add_integers(&self, values: impl IntoIterator<Item = i64>) -> TensorId {
        let bytes: Vec<u8> = values.into_iter().flat_map(i64::to_le_bytes).collect();
        self.add_raw_data(DataType::Int64, &[bytes.len() / size_of::<i64>()], bytes)
    }

    pub fn add_strings(&self, values: &[String]) -> TensorId {
        let tensor = Tensor { string_data: values.into(), ..Tensor::default() };
        self.add_initializer(DataType::String, &[values.len()], tensor)
    }

    fn add_raw_data(&self, data_type: DataType, shape: &[usize], raw_data: Vec<u8>) -> TensorId {
        self.add_initializer(data_type, shape, Tensor { raw_data, ..Tensor::default() })
    }

    fn add_initializer(&self, data_type: DataType, shape: &[usize], data: Tensor) -> TensorId {
        let id = self.create_id();
        let dims = shape.iter().map(|&length| length as i64).collect();
        let tensor = Tensor { name: self.get_name(id), dims, data_type: data_type as i32, ..data };
        self.proto.borrow_mut().initializer.push(tensor);
        id
    }

    fn push_node(
        &self,
        operator: &str,
        inputs: &[TensorId],
        attributes: Vec<Attribute>,
        output: TensorId,
    ) -> TensorId {
        self.proto.borrow_mut().node.push(Node {
            input: inputs.iter().map(|&input| self.get_name(input)).collect(),
            output: vec![self.get_name(output)],
            op_type: operator.into(),
            attribute: attributes,
            domain: if ML_OPERATORS.contains(&operator) { ML_DOMAIN } else { "" }.into(),
        });
        output
    }

    fn create_id(&self) -> TensorId {
        let index = self.tensor_names.borrow().len();
        self.register_name(format!("comite_tensor_{index}"))
    }

    fn register_name(&self, name: String) -> TensorId {
        let mut names = self.tensor_names.borrow_mut();
        names.push(name);
        TensorId(names.len() - 1)
    }

    fn get_name(&self, TensorId(index): TensorId) -> String {
        self.tensor_names.borrow()[index].clone()
    }
}
