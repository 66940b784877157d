//! Bytes to requests, with errors that name the field; replies to bytes, with finite numbers only.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::ser::Formatter;
use serde_json::value::RawValue;
use serde_path_to_error::Segment;

use super::fault::Fault;
use super::{ApiError, Code, FieldPath, Step};

/// Largest request, in bytes.
pub const MAX_BYTES: usize = 64 << 20;
const MAX_STRING_BYTES: usize = 1024;

/// Reads UTF-8, or what a byte-order mark announces. Stops at the first fault.
pub fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ApiError> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        return Err(ApiError::new(Code::NotJson, format!("the request is not valid {}", encoding.name())));
    }
    if let Some(offset) = find_long_string(text.as_bytes()) {
        let message =
            format!("has a string at byte {offset} that is past the limit of {MAX_STRING_BYTES} bytes");
        return Err(ApiError::field(Code::PastLimit, FieldPath::default(), message));
    }
    read_part(&text)
}

/// Reads a piece of a text that has passed [`read`].
pub fn read_part<T: DeserializeOwned>(text: &str) -> Result<T, ApiError> {
    // Keeping the path costs more than the reading itself, so only a faulty text is read that way.
    serde_json::from_str(text).map_err(|error| {
        let (traced, fault) = Fault::catch(|| {
            serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text))
        });
        let step = |segment: &Segment| match segment {
            Segment::Seq { index } => Some(Step::Index(*index)),
            Segment::Map { key } => Some(Step::Key(key.clone().into())),
            Segment::Enum { .. } | Segment::Unknown => None,
        };
        let steps = traced.err().map(|traced| traced.path().iter().map_while(step).collect());
        explain(FieldPath(steps.unwrap_or_default()), fault, &error)
    })
}

/// Reads what was put together in memory.
pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, ApiError> {
    T::deserialize(value).or_else(|_| read_part(&value.to_string()))
}

fn explain(path: FieldPath, fault: Option<Fault>, error: &serde_json::Error) -> ApiError {
    match fault {
        _ if !error.is_data() => ApiError::field(Code::NotJson, path, format!("is not JSON: {error}")),
        // The path ends at the object.
        Some(fault @ (Fault::Missing(name) | Fault::Repeated(name))) => {
            ApiError::invalid(path.join(name), fault.to_string())
        }
        Some(fault @ Fault::TooLong(_)) => ApiError::field(Code::PastLimit, path, fault.to_string()),
        // serde's own message, tidied for reading. Neither the code nor the path depends on its words.
        None => {
            let place = format!(" at line {} column {}", error.line(), error.column());
            let message =
                error.to_string().trim_end_matches(&place).replace("expected f64", "expected a number");
            ApiError::invalid(path, message)
        }
    }
}

/// The offset of the first string that is too long. serde's errors quote a string whole and escaped,
/// which for a huge one takes many times the memory of the request.
fn find_long_string(text: &[u8]) -> Option<usize> {
    // Such a string covers a whole block, in which every quote follows a backslash.
    let has_bare_quote = |block: &[u8]| block.windows(2).any(|pair| pair[1] == b'"' && pair[0] != b'\\');
    if text.chunks_exact(MAX_STRING_BYTES / 2).all(has_bare_quote) {
        return None;
    }
    let (mut opened, mut escaped) = (None, None);
    for at in memchr::memchr2_iter(b'"', b'\\', text) {
        match opened {
            _ if escaped == Some(at) => {}
            _ if text[at] == b'\\' => escaped = Some(at + 1),
            None => opened = Some(at + 1),
            Some(start) if at - start > MAX_STRING_BYTES => return opened,
            Some(_) => opened = None,
        }
    }
    None
}

/// Writes a reply as one line. Fails if it holds a number that is not finite.
pub fn write(reply: &impl Serialize) -> Result<Vec<u8>, ApiError> {
    let mut bytes = Vec::new();
    append(reply, &mut bytes)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Like [`write`], without ending the line. A failure leaves a part of the value in `bytes`.
pub fn append(value: &impl Serialize, bytes: &mut Vec<u8>) -> Result<(), ApiError> {
    value.serialize(&mut serde_json::Serializer::with_formatter(bytes, NoNulls)).or_else(|_| {
        let mut again = serde_json::Serializer::with_formatter(io::sink(), NoNulls);
        serde_path_to_error::serialize(value, &mut again).map_err(ApiError::internal)
    })
}

/// serde_json writes NaN and ±∞ as `null`. Replies leave out what is absent, so a `null` is a fault.
struct NoNulls;

impl Formatter for NoNulls {
    fn write_null<W: ?Sized + io::Write>(&mut self, _: &mut W) -> io::Result<()> {
        Err(io::Error::other("is not a finite number"))
    }
}

/// For a reply field where `null` has a meaning.
pub(super) fn nullable<S: Serializer>(value: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    match value {
        Some(number) => number.serialize(serializer),
        None => RawValue::NULL.serialize(serializer),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Serialize)]
    struct Reply {
        price: f64,
        #[serde(serialize_with = "nullable")]
        index: Option<f64>,
    }

    #[test]
    fn long_strings_are_found_whatever_they_escape() {
        let find = |text: String| find_long_string(text.as_bytes());
        assert_eq!(find(format!(r#"["{}"]"#, "a".repeat(1024))), None);
        assert_eq!(find(format!(r#"["{}"]"#, "a".repeat(1025))), Some(2));
        assert_eq!(find(format!(r#"["{}"]"#, r#"\""#.repeat(600))), Some(2));
        assert_eq!(find(format!(r#"["\\",{}"\""]"#, " ".repeat(2000))), None);
    }

    #[test]
    fn only_a_meant_null_is_written() {
        assert_eq!(write(&Reply { price: 1.5, index: None }).unwrap(), b"{\"price\":1.5,\"index\":null}\n");

        for (price, index, field) in [(f64::NAN, None, "price"), (1.5, Some(f64::INFINITY), "index")] {
            let error = write(&Reply { price, index }).unwrap_err();
            assert_eq!(error.code, Code::Internal);
            assert_eq!(error.cause.unwrap(), format!("{field}: is not a finite number"));
        }
    }
}
