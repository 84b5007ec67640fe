//! Walks XML element by element without building a tree, so that memory stays near the file's size.

use std::borrow::Cow;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::document::{parse_flag, parse_integer, parse_number};
use super::text::Text;
use crate::map::error::MapFileError;

/// Every element that this gives must be read to its end, by `child`, `content` or `skip`.
pub(super) struct Xml<'a> {
    pub text: Text<'a>,
    reader: Reader<&'a [u8]>,
}

pub(super) struct Element<'a> {
    text: Text<'a>,
    tag: BytesStart<'a>,
    pub offset: usize,
}

impl<'a> Xml<'a> {
    /// Reads a document whose root must be `name`.
    pub fn read<T>(
        text: Text<'a>,
        name: &str,
        read: impl FnOnce(&mut Self, &Element<'a>) -> Result<T, MapFileError>,
    ) -> Result<T, MapFileError> {
        let mut reader = Reader::from_str(text.0);
        reader.config_mut().expand_empty_elements = true;
        let mut xml = Self { text, reader };
        let root = xml.top_level()?.ok_or_else(|| xml.damaged("the XML has no element"))?;
        if root.name() != name {
            return Err(root.blame(MapFileError::unsupported(format!(
                "it is not a Tiled {name}: its root element is <{}>",
                root.name()
            ))));
        }
        let value = read(&mut xml, &root)?;
        match xml.top_level()? {
            None => Ok(value),
            Some(extra) => {
                Err(extra.blame(MapFileError::damaged(format!("<{}> follows the end of the {name}", extra.name()))))
            }
        }
    }

    fn top_level(&mut self) -> Result<Option<Element<'a>>, MapFileError> {
        loop {
            match self.next()? {
                (offset, Event::Start(tag)) => return self.element(offset, tag).map(Some),
                (_, Event::Eof) => return Ok(None),
                // Old Windows tools end a text file with Ctrl-Z.
                (_, Event::Text(text)) if !text.trim().trim_matches(['\0', '\x1a']).is_empty() => {
                    return Err(self.damaged("there is text outside the root element"));
                }
                _ => {}
            }
        }
    }

    /// The next child of the open element, or `None` at its end.
    pub fn child(&mut self) -> Result<Option<Element<'a>>, MapFileError> {
        self.content(&mut Cow::Borrowed(""))
    }

    /// As `child`, and adds the text on the way to `content`.
    pub fn content(&mut self, content: &mut Cow<'a, str>) -> Result<Option<Element<'a>>, MapFileError> {
        loop {
            let piece = match self.next()? {
                (offset, Event::Start(tag)) => return self.element(offset, tag).map(Some),
                (_, Event::End(_)) => return Ok(None),
                (_, Event::Eof) => return Err(self.cut_short()),
                (_, Event::Text(text)) => text.into_inner(),
                (_, Event::CData(text)) => text.into_inner(),
                (_, Event::GeneralRef(name)) => {
                    let reference = format!("&{};", &*name);
                    Cow::Owned(
                        quick_xml::escape::unescape(&reference).map_err(|error| self.damaged(error))?.into_owned(),
                    )
                }
                _ => continue,
            };
            if content.trim_start().is_empty() {
                *content = piece;
            } else {
                content.to_mut().push_str(&piece);
            }
        }
    }

    /// Passes over the rest of the open element.
    pub fn skip(&mut self) -> Result<(), MapFileError> {
        let mut depth = 1usize;
        while depth > 0 {
            match self.next()?.1 {
                Event::Start(_) => depth += 1,
                Event::End(_) => depth -= 1,
                Event::Eof => return Err(self.cut_short()),
                _ => {}
            }
        }
        Ok(())
    }

    fn next(&mut self) -> Result<(usize, Event<'a>), MapFileError> {
        let offset = self.reader.buffer_position() as usize;
        let event = self.reader.read_event().map_err(|error| {
            let line = self.text.line_at(offset.max(self.reader.error_position() as usize));
            MapFileError::damaged(format!("the XML is damaged: {error}")).at_line(line)
        })?;
        Ok((offset, event))
    }

    fn element(&self, offset: usize, tag: BytesStart<'a>) -> Result<Element<'a>, MapFileError> {
        match tag.attributes().find_map(Result::err) {
            None => Ok(Element { text: self.text, tag, offset }),
            Some(error) => Err(self.damaged(format!("the XML is damaged: {error}"))),
        }
    }

    fn cut_short(&self) -> MapFileError {
        self.damaged("the file is cut short: an element is still open at its end")
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> MapFileError {
        MapFileError::damaged(cause).at_line(self.text.line_at(self.reader.buffer_position() as usize))
    }
}

impl Element<'_> {
    pub fn name(&self) -> &str {
        self.tag.name().0
    }

    /// Places an error on this element's line.
    pub fn blame(&self, error: MapFileError) -> MapFileError {
        error.at_line(self.text.line_at(self.offset))
    }

    pub fn parsed<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, MapFileError>,
    ) -> Result<Option<T>, MapFileError> {
        let mut attributes = self.tag.attributes();
        let found = attributes.with_checks(false).flatten().find(|attribute| attribute.key.0 == name);
        let value = found.map(|attribute| {
            parse(&attribute.normalized_value(XmlVersion::Implicit1_0).map_err(MapFileError::damaged)?)
        });
        value.transpose().map_err(|error| self.blame(error))
    }

    /// An empty string counts as none.
    pub fn string(&self, name: &str) -> Result<Option<String>, MapFileError> {
        Ok(self.parsed(name, |text| Ok(text.to_owned()))?.filter(|text| !text.is_empty()))
    }

    pub fn number(&self, name: &str) -> Result<Option<f64>, MapFileError> {
        self.parsed(name, |text| parse_number(name, text))
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>, MapFileError> {
        self.parsed(name, |text| parse_flag(name, text))
    }

    pub fn integer<T: TryFrom<i64>>(&self, name: &str) -> Result<Option<T>, MapFileError> {
        self.parsed(name, |text| parse_integer(name, text))
    }

    pub fn required<T: TryFrom<i64>>(&self, name: &str) -> Result<T, MapFileError> {
        self.integer(name)?
            .ok_or_else(|| self.blame(MapFileError::damaged(format!("<{}> has no `{name}`", self.name()))))
    }
}
