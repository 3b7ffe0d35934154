use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use quadriga_opencl::simulated::Simulator;
use quadriga_opencl::{Context, Device, Program, Stream, test_device};

use crate::*;

fn cached_stream(device: &Device, cache: &Path) -> Stream {
    Context::new(device, Some(cache)).unwrap().stream().unwrap()
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache.join("programs")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Whether a fresh context had to compile the kernel.
fn is_compiled(simulator: &Simulator, cache: &Path, options: &str) -> bool {
    let before = simulator.counts().builds;
    let program = Program::from_source("add.cl", ADD).options(options).load().unwrap();
    let mut stream = cached_stream(&simulator.device(), cache);
    let (add, x) = (kernel(&program, "add"), stream.upload(&[1u32]).unwrap());
    let view = x.vector::<u32>(0, 1, true).unwrap();
    assert_mentions(stream.queue().launch(&add, 1, (2.0f32, view)), &["uint amount"]);
    stream.queue().launch(&add, 1, (2u32, view)).unwrap();
    assert_eq!(stream.download::<u32>(&x, 1).unwrap(), [3]);
    simulator.counts().builds > before
}

#[test]
fn a_changed_header_of_the_same_length_and_time_gives_the_new_value() {
    let folder = tempfile::tempdir().unwrap();
    let (main, header) = (folder.path().join("main.cl"), folder.path().join("value.h"));
    fs::write(&main, format!("#include \"value.h\"\n{ANSWER}")).unwrap();
    for value in [2, 3, 2] {
        fs::write(&header, format!("#define ANSWER {value}")).unwrap();
        File::open(&header).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let mut stream = cached_stream(&test_device(), folder.path());
        assert_eq!(answer(&mut stream, Program::from_file(&main)).unwrap(), value);
    }
    assert_eq!(entries(folder.path()).len(), 2);
}

#[test]
fn four_processes_share_a_cache_and_survive_its_damage() {
    if let Some(cache) = child_input() {
        let mut stream = cached_stream(&test_device(), Path::new(&cache));
        for half in [0..5, 5..10] {
            let text = |index| format!("kernel void k{index}(global int* x) {{ *x = {index}; }}\n");
            let text: String = half.clone().map(text).collect();
            let program = Program::from_source("five.cl", text).load().unwrap();
            for index in half {
                let kernel = kernel(&program, &format!("k{index}"));
                assert_eq!(output(&mut stream, &kernel).unwrap(), index);
            }
        }
        return;
    }
    let cache = tempfile::tempdir().unwrap();
    // Not while another test starts the loader, which cuts the list of drivers for that time.
    test_device();
    let name = "cache::four_processes_share_a_cache_and_survive_its_damage";
    for _ in 0..2 {
        let children = [(); 4].map(|()| spawn_test(name, cache.path().to_str().unwrap(), &[]));
        children.into_iter().for_each(assert_passes);
        assert_eq!(entries(cache.path()).len(), 2);
        for path in entries(cache.path()) {
            let bytes = fs::read(&path).unwrap();
            fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
        }
    }
}

#[test]
fn a_cached_program_is_loaded_with_its_signature_for_the_same_options_and_device() {
    let (cache, (simulator, ..)) = (tempfile::tempdir().unwrap(), simulated(0));
    assert!(is_compiled(&simulator, cache.path(), ""));
    assert!(!is_compiled(&simulator, cache.path(), ""));
    assert_eq!(simulator.counts().loads, 1);
    assert!(is_compiled(&simulator, cache.path(), "-cl-mad-enable"));
    assert!(is_compiled(&simulator, cache.path(), "-DX"));
    assert!(is_compiled(&simulator.without_f64(), cache.path(), ""));
}

#[test]
fn an_entry_with_a_flipped_bit_is_replaced() {
    let (cache, (simulator, ..)) = (tempfile::tempdir().unwrap(), simulated(0));
    assert!(is_compiled(&simulator, cache.path(), ""));
    let path = entries(cache.path()).remove(0);
    let mut bytes = fs::read(&path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&path, bytes).unwrap();
    assert!(is_compiled(&simulator, cache.path(), ""));
    assert!(!is_compiled(&simulator, cache.path(), ""));
}

#[test]
fn an_unwritable_cache_does_not_stop_the_run() {
    let (not_a_folder, (simulator, ..)) = (tempfile::NamedTempFile::new().unwrap(), simulated(0));
    assert!(is_compiled(&simulator, not_a_folder.path(), ""));
    assert!(is_compiled(&simulator, not_a_folder.path(), ""));
}

#[test]
fn a_full_cache_drops_its_oldest_entries_and_no_other_file() {
    let (cache, (simulator, ..)) = (tempfile::tempdir().unwrap(), simulated(0));
    fs::create_dir(cache.path().join("programs")).unwrap();
    let paths =
        ["0".repeat(64), "notes.txt".into()].map(|name| cache.path().join("programs").join(name));
    for path in &paths {
        let sparse = File::create(path).unwrap();
        sparse.set_len(256 << 20).unwrap();
        sparse.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    assert!(is_compiled(&simulator, cache.path(), ""));
    assert_eq!(paths.map(|path| path.exists()), [false, true]);
    assert!(!is_compiled(&simulator, cache.path(), ""));
}

#[test]
fn an_abandoned_temporary_file_is_swept_and_one_being_written_is_not() {
    let (cache, (simulator, ..)) = (tempfile::tempdir().unwrap(), simulated(0));
    let folder = cache.path().join("programs");
    let [old, new] = [".quadriga-old.tmp", ".quadriga-new.tmp"].map(|name| folder.join(name));
    fs::create_dir(folder).unwrap();
    fs::File::create(&old).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    fs::File::create(&new).unwrap();
    assert!(is_compiled(&simulator, cache.path(), ""));
    assert!(!old.exists() && new.exists());
    assert_eq!(entries(cache.path()).len(), 2);
}
