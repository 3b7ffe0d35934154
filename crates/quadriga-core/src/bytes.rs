use std::fmt;
use std::str::FromStr;

/// An amount of memory as people write it, such as `4.0 MiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        bytesize::ByteSize(self.0).display().iec().fmt(formatter)
    }
}

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.trim().parse::<bytesize::ByteSize>().map(|size| Bytes(size.0)).map_err(|_| {
            format!(
                "{text:?} is not a size; write a number of bytes, or a number with one of \
                     KiB, MiB, GiB, TiB, kB, MB, GB, TB, such as 64MiB"
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Bytes;

    #[test]
    fn sizes_are_read_and_shown_as_people_write_them() {
        assert_eq!("64MiB".parse(), Ok(Bytes(64 << 20)));
        assert_eq!(" 1.5 gib".parse(), Ok(Bytes(3 << 29)));
        assert_eq!("2121800".parse(), Ok(Bytes(2_121_800)));
        assert!("lots".parse::<Bytes>().unwrap_err().contains("64MiB"));
        assert!("-1MiB".parse::<Bytes>().is_err());
        assert_eq!(Bytes(4 << 20).to_string(), "4.0 MiB");
    }
}
