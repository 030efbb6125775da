use std::fs;

use protocol::ConfiguredLimits;

use super::assert_has;
use crate::read_folder;

#[test]
fn a_large_folder_names_its_images_and_empty_files_and_does_not_send_them() {
    let root = tempfile::tempdir().unwrap();
    image::RgbImage::new(2, 2).save(root.path().join("logo.png")).unwrap();
    fs::write(root.path().join("main.py"), "print(1)").unwrap();
    fs::write(root.path().join("py.typed"), "").unwrap();
    let read = |context_bytes| {
        let limits = ConfiguredLimits { context_bytes, ..ConfiguredLimits::default() };
        read_folder(root.path(), &limits, Default::default()).unwrap()
    };
    assert_eq!(read(8)[0].images.len(), 1);
    let large = read(7);
    assert_eq!(large[0].title(), "main.py");
    assert_has(&large[1].unread.join("\n"), &["separately: logo.png", "Empty files: py.typed"]);
}

#[test]
fn a_folder_omits_ignored_files_secrets_and_symlinks() {
    let root = tempfile::tempdir().unwrap();
    let key = format!("-----BEGIN PRIVATE KEY-----\n{}\n", "A".repeat(64));
    for (name, text) in [
        (".gitignore", "build/\n"),
        ("build/out.js", "made"),
        ("src/main.py", "print(1)"),
        (".env", "KEY=1"),
        (".env.example", "KEY="),
        ("deploy.txt", &key),
    ] {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    std::os::unix::fs::symlink(".env", root.path().join("link")).unwrap();

    let mut files =
        read_folder(root.path(), &ConfiguredLimits::default(), Default::default()).unwrap();
    let left_out = files.pop().unwrap().unread.join("\n");
    let names: Vec<&str> = files.iter().map(|file| file.title()).collect();
    assert_eq!(names, [".env.example", ".gitignore", "src/main.py"]);
    assert_has(&left_out, &[".env was left out", "link was left out", "deploy.txt was left out"]);

    let refusal = read_folder(
        root.path(),
        &ConfiguredLimits { folder_files: 2, ..ConfiguredLimits::default() },
        Default::default(),
    );
    assert_has(&refusal.unwrap_err().to_string(), &["limits.folder_files"]);
}
