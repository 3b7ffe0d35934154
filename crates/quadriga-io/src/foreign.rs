//! Names the formats that Quadriga does not read, and says how to convert each.

use std::path::Path;

use memchr::memmem;

use crate::Error;
use crate::error::quoted;

/// The ending of a file's name, in lower case and before any `.gz`.
pub(crate) fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz").rsplit_once('.').map_or("", |(_, end)| end).into()
}

/// Refuses a file that is empty or of a well-known other format, given its first unpacked bytes.
pub(crate) fn refuse_known(extension: &str, start: &[u8]) -> Result<(), Error> {
    if start.trim_ascii().is_empty() {
        return Err(Error::malformed("the file is empty"));
    }
    match by_content(start, extension).or_else(|| by_name(extension)) {
        None => Ok(()),
        Some((format, advice)) => Err(Error::unsupported(format!(
            "this is {format}, and Quadriga reads .mtx, .mtx.gz, .npy, .npz and .csv; {advice}"
        ))),
    }
}

/// Explains a file of no format that is known.
pub(crate) fn unknown(extension: &str, start: &[u8]) -> Error {
    let first_line = start.trim_ascii().split(|byte| b"\r\n".contains(byte)).next();
    let first_line = quoted(first_line.unwrap_or_default());
    if matches!(extension, "npy" | "npz") || start.contains(&0) {
        return Error::unsupported(format!(
            "this is not a NumPy, SciPy, Matrix Market or CSV file: it starts with {first_line}; \
             save the matrix with numpy.save, scipy.sparse.save_npz or scipy.io.mmwrite"
        ));
    }
    Error::unsupported(format!(
        "a Matrix Market file starts with a banner such as \"%%MatrixMarket matrix coordinate \
         real general\", and this one starts with {first_line}; add the banner, or, for a plain \
         table of numbers, {FROM_TABLE}"
    ))
    .on_line(1)
}

/// A format's name, and how to convert it.
type Foreign = (&'static str, &'static str);

const FROM_TABLE: &str = "convert it in Python: numpy.save('A.npy', numpy.loadtxt(FILE))";
const SPREADSHEET: Foreign = (
    "a spreadsheet",
    "save it as CSV, or in Python: numpy.save('A.npy', pandas.read_excel(FILE, header=None).to_numpy())",
);
const MATLAB: Foreign = (
    "a MATLAB .mat file",
    "convert it in Python: scipy.io.mmwrite('A.mtx', scipy.io.loadmat(FILE)[NAME])",
);
const HDF5: Foreign =
    ("an HDF5 file", "convert it in Python: numpy.save('A.npy', h5py.File(FILE)[NAME][()])");

fn by_content(start: &[u8], extension: &str) -> Option<Foreign> {
    let holds = |text: &[u8]| memmem::find(start, text).is_some();
    let is_tar = start.get(257..262) == Some(b"ustar");
    Some(match start {
        _ if is_tar => ("a tar archive", "unpack it with `tar -xf` and name the .mtx file inside"),
        [b'P', b'K', 3 | 5, ..] => match extension {
            "xlsx" | "xlsm" | "ods" => SPREADSHEET,
            _ => ("a zip archive", "unpack it with `unzip` and name the matrix file inside"),
        },
        [b'B', b'Z', b'h', ..] => ("a bzip2 file", "unpack it with `bunzip2`"),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => ("an xz file", "unpack it with `unxz`"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => ("a Zstandard file", "unpack it with `unzstd`"),
        [b'7', b'z', 0xbc, 0xaf, ..] => ("a 7-Zip archive", "unpack it with `7z x`"),
        [0x1f, 0x8b, ..] => ("a file that was gzipped twice", "unpack it once with `gunzip`"),
        _ if start.starts_with(b"\x89HDF") => HDF5,
        _ if start.starts_with(b"MATLAB") => MATLAB,
        _ if start.starts_with(b"version https://git-lfs") => {
            ("a Git LFS pointer", "fetch the real file with `git lfs pull`")
        }
        _ if start.trim_ascii().starts_with(b"<") && (holds(b"<html") || holds(b"<HTML")) => {
            ("a web page", "download the matrix file itself")
        }
        _ => return None,
    })
}

fn by_name(extension: &str) -> Option<Foreign> {
    const HARWELL_BOEING: Foreign = (
        "a Harwell-Boeing or Rutherford-Boeing file",
        "take the Matrix Market form that collections offer beside it, or convert a real \
         unsymmetric one in Python: scipy.io.mmwrite('A.mtx', scipy.io.hb_read(FILE))",
    );
    Some(match extension {
        "xls" | "xlsx" | "ods" => SPREADSHEET,
        "mat" => MATLAB,
        "h5" | "hdf5" => HDF5,
        "json" => {
            ("a JSON file", "convert it in Python: numpy.save('A.npy', json.load(open(FILE)))")
        }
        "parquet" => (
            "a Parquet file",
            "convert it in Python: numpy.save('A.npy', pandas.read_parquet(FILE).to_numpy())",
        ),
        "pkl" | "pickle" | "pt" => {
            ("a Python pickle", "load it in Python and save the matrix with numpy.save")
        }
        "rb" | "hb" => HARWELL_BOEING,
        // These files are also named after their type: value, symmetry, assembled or elemental.
        _ => match extension.as_bytes() {
            [b'r' | b'c' | b'i' | b'p', b's' | b'u' | b'h' | b'z' | b'r', b'a' | b'e'] => {
                HARWELL_BOEING
            }
            _ => return None,
        },
    })
}
