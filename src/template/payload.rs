//! A payload as the engine's values. Each object and array is opened only when a template looks into
//! it, so a large payload takes little memory, and what is written whole keeps its exact text.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectRepr};
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

pub const MOST_OPENED_VALUES: usize = 20_000;
/// Opening a part reads all of it, so each level of a deep payload is read again.
const MOST_READ_BYTES: usize = 16 << 20;

#[derive(Debug)]
pub struct Payload {
    text: String,
    opened_values: AtomicUsize,
    read_bytes: AtomicUsize,
}

impl Payload {
    pub fn new(text: &str) -> Arc<Self> {
        Arc::new(Self {
            text: text.trim().to_owned(),
            opened_values: 0.into(),
            read_bytes: 0.into(),
        })
    }

    pub fn value(self: &Arc<Self>) -> Value {
        self.value_of(&self.text)
    }

    pub fn check_budget(&self) -> Result<(), String> {
        if self.opened_values.load(Relaxed) > MOST_OPENED_VALUES {
            Err(format!(
                "the objects and arrays that it looks into hold more than {MOST_OPENED_VALUES} values"
            ))
        } else if self.read_bytes.load(Relaxed) > MOST_READ_BYTES {
            Err("it looks too deep into a large payload".into())
        } else {
            Ok(())
        }
    }

    /// `json` is a slice of the payload.
    fn value_of(self: &Arc<Self>, json: &str) -> Value {
        scalar(json).unwrap_or_else(|| {
            let start = json.as_ptr().addr() - self.text.as_ptr().addr();
            Value::from_object(Part {
                payload: Arc::clone(self),
                range: start..start + json.len(),
                opened: OnceLock::new(),
            })
        })
    }
}

/// `None` for what the engine could not hold exactly.
fn scalar(json: &str) -> Option<Value> {
    match json.as_bytes().first()? {
        b'{' | b'[' => None,
        b'"' => serde_json::from_str::<String>(json).ok().map(Value::from),
        b'n' => Some(Value::from(())),
        first @ (b't' | b'f') => Some(Value::from(*first == b't')),
        _ if !json.contains(['.', 'e', 'E']) => {
            let whole = json.parse::<i128>().ok()?;
            Some(i64::try_from(whole).map_or(Value::from(whole), Value::from))
        }
        _ => {
            let mantissa = json.split(['e', 'E']).next()?.replace(['-', '.'], "");
            let (digits, number) = (mantissa.trim_matches('0').len(), json.parse::<f64>().ok()?);
            (digits == 0 || (digits <= 17 && number.is_normal())).then(|| Value::from(number))
        }
    }
}

/// An object, an array, or a number or string that can only be copied.
#[derive(Debug)]
pub struct Part {
    payload: Arc<Payload>,
    range: Range<usize>,
    opened: OnceLock<Contents>,
}

#[derive(Debug, Default)]
struct Contents {
    /// An array's values, or an object's keys in their order.
    items: Vec<Value>,
    fields: BTreeMap<String, Value>,
}

impl Part {
    pub fn text(&self) -> &str {
        &self.payload.text[self.range.clone()]
    }

    fn contents(&self) -> &Contents {
        self.opened.get_or_init(|| {
            self.payload.read_bytes.fetch_add(self.range.len(), Relaxed);
            let mut reader = serde_json::Deserializer::from_str(self.text());
            reader
                .deserialize_any(Opener(&self.payload))
                .unwrap_or_default()
        })
    }
}

impl Object for Part {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        match self.text().as_bytes().first() {
            Some(b'{') => ObjectRepr::Map,
            Some(b'[') => ObjectRepr::Seq,
            _ => ObjectRepr::Plain,
        }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match self.repr() {
            ObjectRepr::Map => self.contents().fields.get(key.as_str()?).cloned(),
            _ => self.contents().items.get(key.as_usize()?).cloned(),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match self.repr() {
            ObjectRepr::Map => minijinja::value::ObjectExt::mapped_enumerator(self, |part| {
                Box::new(part.contents().items.iter().cloned())
            }),
            ObjectRepr::Seq => Enumerator::Seq(self.contents().items.len()),
            _ => Enumerator::NonEnumerable,
        }
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        (self.repr() != ObjectRepr::Plain).then(|| self.contents().items.len())
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.text())
    }
}

struct Opener<'a>(&'a Arc<Payload>);

impl Opener<'_> {
    fn open<E: Error>(&self, json: &RawValue) -> Result<Value, E> {
        self.0.opened_values.fetch_add(1, Relaxed);
        self.0.check_budget().map_err(E::custom)?;
        Ok(self.0.value_of(json.get()))
    }
}

impl<'de> Visitor<'de> for Opener<'_> {
    type Value = Contents;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Contents, A::Error> {
        let mut contents = Contents::default();
        while let Some(json) = array.next_element()? {
            contents.items.push(self.open(json)?);
        }
        Ok(contents)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Contents, A::Error> {
        let mut contents = Contents::default();
        while let Some((key, json)) = object.next_entry::<&RawValue, _>()? {
            // A key with half of a surrogate pair is no text, and goes by its JSON.
            let key = serde_json::from_str(key.get()).unwrap_or_else(|_| key.get().to_owned());
            if contents
                .fields
                .insert(key.clone(), self.open(json)?)
                .is_none()
            {
                contents.items.push(key.into());
            }
        }
        Ok(contents)
    }
}
