use comite::data::Values;
use comite::typing::{
    DecimalSeparator, RawColumn, convert_unix_seconds_to_days, format_date, parse_number,
    parse_required_numbers,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::support::*;

type Row = (f64, Option<i32>, String);

fn generate_rows() -> impl Strategy<Value = Vec<Row>> {
    let number =
        prop_oneof![prop::num::f64::NORMAL, (-99_999..99_999).prop_map(|n| f64::from(n) / 100.0)];
    prop::collection::vec((number, any::<Option<i32>>(), "w[a-cçé,;|\t\n\"' ]{0,6}z"), 3..19)
}

fn create_config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn prepend_fixed_row(mut rows: Vec<Row>) -> Vec<Row> {
    // This row determines the decimal separator, and makes the second column non-empty.
    rows.insert(0, (0.5, Some(1), "wz".into()));
    rows
}

fn format_expected(rows: &[Row]) -> Vec<String> {
    let format_row =
        |(x, n, token): &Row| format!("{x} {} '{token}'", n.map_or("_".into(), |n| n.to_string()));
    rows.iter().map(format_row).collect()
}

proptest! {
    #![proptest_config(create_config())]

    #[test]
    fn test_csv_round_trip(
        table in generate_rows().prop_map(prepend_fixed_row),
        separator in prop::sample::select(&[",", ";", "\t", "|", ", ", "   "][..]),
        end in prop::sample::select(&["\n", "\r\n", "\r", "\n\n"][..]),
        missing in prop::sample::select(&["", "NA", "?"][..]),
        title in prop::sample::select(&["", "Report\n\n"][..]),
        (comma, quote_all, utf16) in any::<(bool, bool, bool)>(),
    ) {
        let quote_field = |text: String| {
            let needs_quotes = text.contains([',', ';', '|', '\t', '\n', '"', '\'', ' ']) || (text.is_empty() && separator == "   ");
            if quote_all || needs_quotes { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
        };
        let mut text = format!("{title}{}{end}", ["x", "n", "word", "class"].join(separator));
        for (index, (x, n, token)) in table.iter().enumerate() {
            let x = format!("{x:?}").replace('.', if comma { "," } else { "." });
            let values = [x, n.map_or(missing.into(), |n| n.to_string()), token.clone(), (index % 2).to_string()];
            text += &(values.map(quote_field).join(separator) + end);
        }
        let bytes = match utf16 {
            true => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            false => text.into_bytes(),
        };
        let dataset = read_table(&bytes);
        prop_assert_eq!(format_rows(&dataset.features), format_expected(&table));
        prop_assert_eq!(read_prediction_rows(&dataset, &bytes), format_expected(&table));
    }

    #[test]
    fn test_arff_round_trip(table in generate_rows().prop_map(prepend_fixed_row), sparse: bool) {
        let table: Vec<Row> = table.into_iter().map(|(x, n, token)| (x, n, token.replace('\n', " "))).collect();
        let header = "@relation r\n@attribute x real\n@attribute n integer\n@attribute word string\n@attribute class {0,1}\n@data";
        let text = generate_lines(header, table.len(), |index| {
            let (x, n, token) = &table[index];
            let (n, token, class) = (n.map_or("?".into(), |n| n.to_string()), token.replace('\'', "\\'"), index % 2);
            if sparse { format!("{{0 {x:?}, 1 {n}, 2 '{token}', 3 {class}}}") } else { format!("{x:?},{n},'{token}',{class}") }
        });
        prop_assert_eq!(format_rows(&read_table(text).features), format_expected(&table));
    }

    #[test]
    fn test_libsvm_round_trip(
        matrix in prop::collection::vec(prop::collection::btree_map(1..500u32, prop::num::f64::NORMAL, 0..6), 1..12),
        base in 0..2u32,
    ) {
        let line = |index: usize, base| matrix[index].iter().map(|(index, value)| format!("{}:{value:e}", index + base)).collect::<Vec<_>>().join(" ");
        let dataset = read_table(generate_lines(&format!("1 {base}:1"), matrix.len(), |index| format!("{} {}", index % 2, line(index, base))));
        let comite::data::OwnedFeatures::Sparse(sparse) = &dataset.features else { panic!() };
        for (index, row) in matrix.iter().enumerate() {
            prop_assert!(sparse.row(index + 1).eq(row.clone()));
        }
    }

    #[test]
    fn test_number_parsing_matches_std(text in r"[-+]?[0-9]{0,12}(\.[0-9]{0,12})?(e-?[0-9]{1,3})?") {
        let exact = text.parse().ok().map(f64::to_bits);
        prop_assert_eq!(parse_number(&text, DecimalSeparator::Point).map(f64::to_bits), exact);
        prop_assert_eq!(parse_number(&text.replace('.', ","), DecimalSeparator::Comma).map(f64::to_bits), exact);
    }

    #[test]
    fn test_date_round_trip(seconds in -2_000_000_000..9_000_000_000i64) {
        let days = convert_unix_seconds_to_days(seconds as f64);
        let column = RawColumn::text("when", [Some(format_date(days).as_str())].into_iter().collect());
        prop_assert_eq!(parse_required_numbers(column, None).unwrap().values, [days]);
    }
}

#[test]
fn test_full_precision_floats_parse_exactly() {
    let mut generator = comite::random::create_generator(0);
    let mut generate_value = || {
        let size = 10f64.powi(generator.random_range(-4..12));
        let (number, precision) =
            (generator.random_range(-size..size), generator.random_range(0..24));
        if precision % 2 == 0 { number.to_string() } else { format!("{number:.precision$}") }
    };
    let values: Vec<String> = (0..100_000).map(|_| generate_value()).collect();
    let dataset = read_table(generate_lines("x,class", values.len(), |index| {
        format!("{},{}", values[index], index % 2)
    }));
    let Values::Numbers(numbers) = &get_table(&dataset.features).columns()[0].values else {
        panic!()
    };
    assert_eq!(numbers.len(), values.len());
    for (number, value) in numbers.iter().zip(&values) {
        assert_eq!(Ok(*number), value.parse(), "{value}");
    }
}

/// Fields of varying length put each special byte at block, chunk and batch boundaries.
#[test]
fn test_long_csv_round_trip() {
    let mut generator = comite::random::create_generator(0);
    let fragments = ["a", "bc", "é", ",", "\"", "x y", "x\ny", "0123456789"];
    let mut generate_token = |index: usize| {
        let middle: String =
            (0..index % 9).map(|_| *fragments.choose(&mut generator).unwrap()).collect();
        format!("w{middle}{index}")
    };
    let tokens: Vec<String> = (0..300).map(&mut generate_token).collect();
    let table: Vec<Row> = (0..120_000)
        .map(|index| {
            let integer = (index % 7 > 0).then(|| generator.random::<i32>() >> (index % 31));
            (f64::from(index % 977) / 8.0, integer, tokens.choose(&mut generator).unwrap().clone())
        })
        .collect();
    let text = generate_lines("x,n,word,class", table.len(), |index| {
        let (x, n, token) = &table[index];
        let (n, padding) = (n.map_or(String::new(), |n| n.to_string()), ["", " ", ""][index % 3]);
        let plain = !token.contains([',', '"', '\n']);
        let token =
            if plain { token.clone() } else { format!("\"{}\"", token.replace('"', "\"\"")) };
        format!("{x}{padding},{padding}{n},{padding}{token}{padding},{}", index % 2)
    });
    for text in [text.replace('\n', "\r\n"), text] {
        let dataset = read_table(&text);
        assert!(format_rows(&dataset.features) == format_expected(&table));
        assert!(read_prediction_rows(&dataset, &text) == format_expected(&table));
    }
}
