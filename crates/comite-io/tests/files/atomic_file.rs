use std::fs;
use std::io::Write;

use std::path::Path;

use comite_io::AtomicFile;

fn write_atomic(path: impl AsRef<Path>, contents: &[u8]) -> comite_io::Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(contents)?;
    file.commit()
}

#[test]
fn test_existing_file_is_intact_until_commit() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out");
    write_atomic(&path, b"old").unwrap();
    let write_uncommitted = || {
        let mut file = AtomicFile::create(&path).unwrap();
        file.write_all(b"new").and_then(|()| file.flush()).unwrap();
        file
    };
    drop(write_uncommitted());
    assert!(write_uncommitted().commit_new().is_err());
    assert_eq!(
        (fs::read(&path).unwrap(), fs::read_dir(&directory).unwrap().count()),
        (b"old".into(), 1)
    );
    write_uncommitted().commit().unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"new");
    let error = write_atomic(directory.path().join("no/out"), b"").unwrap_err().to_string();
    assert!(error.contains("out") && !error.contains(".comite-"), "{error}");
}

#[cfg(unix)]
#[test]
fn test_permissions_and_symlinks_match_an_ordinary_write() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let directory = tempfile::tempdir().unwrap();
    let [atomic, plain, link] = ["atomic", "plain", "link"].map(|name| directory.path().join(name));
    let get_mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    write_atomic(&atomic, b"1").unwrap();
    fs::write(&plain, b"1").unwrap();
    assert_eq!(get_mode(&atomic), get_mode(&plain));
    fs::set_permissions(&atomic, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&atomic, &link).unwrap();
    write_atomic(&link, b"2").unwrap();
    assert_eq!(
        (get_mode(&atomic), fs::read(&atomic).unwrap(), link.is_symlink()),
        (0o640, b"2".into(), true)
    );
}

#[cfg(unix)]
#[test]
fn test_links_and_owner_survive() {
    use std::os::unix::fs::{MetadataExt, chown, symlink};
    let directory = tempfile::tempdir().unwrap();
    let [file, symbolic, hard] =
        ["file", "symbolic", "hard"].map(|name| directory.path().join(name));
    symlink("file", &symbolic).unwrap();
    write_atomic(&symbolic, b"1").unwrap();
    assert_eq!((fs::read(&file).unwrap(), symbolic.is_symlink()), (b"1".into(), true));
    // Only root can change the owner; for other users it is their own.
    let _ = chown(&file, Some(1234), Some(1234));
    let get_owner =
        || fs::metadata(&file).map(|metadata| (metadata.uid(), metadata.gid())).unwrap();
    let owner = get_owner();
    write_atomic(&file, b"longer").unwrap();
    assert_eq!(get_owner(), owner);
    fs::hard_link(&file, &hard).unwrap();
    write_atomic(&file, b"3").unwrap();
    assert_eq!(
        (fs::read(&hard).unwrap(), fs::read_dir(&directory).unwrap().count()),
        (b"3".into(), 3)
    );
}
