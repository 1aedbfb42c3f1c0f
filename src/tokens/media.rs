//! The size of an image or a document, by its vendor's formula. A file's bytes tell what it is,
//! since its stated type is often missing.

use std::io::Read;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use base64::Engine as _;
use base64::alphabet::{STANDARD, URL_SAFE};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use flate2::read::ZlibDecoder;
use memchr::memmem;
use regex::bytes::Regex;

use super::TokenCounter;
use super::family::{Family, GptTier};

/// What a file counts as when nothing is known of it: about the most that providers charge for an
/// image at their usual resolution.
pub(crate) const UNKNOWN_MEDIA_TOKENS: usize = 1_600;
/// A page is sent both as text and as an image. Anthropic gives 7,000 tokens for three.
const PAGE_TOKENS: usize = 2_350;
/// A header that gives any other length for a side is damaged.
const SIDES: RangeInclusive<usize> = 1..=65_535;

/// What a file is said to be.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Stated {
    Image,
    /// A PDF, a sound or a video.
    Binary,
    MaybeText,
}

/// How closely the model is asked to look at an image.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) enum Detail {
    #[default]
    Auto,
    Low,
    High,
    Original,
}

/// Width and height in pixels.
#[derive(Clone, Copy)]
struct Size(f64, f64);

/// The size of the file in `data`: base64, a data URL, or an address, which tells nothing.
pub(crate) fn media_tokens(
    data: &str,
    stated: Stated,
    detail: Detail,
    family: Family,
    counter: &dyn TokenCounter,
) -> usize {
    if let Some((header, text)) = data.strip_prefix("data:").and_then(|url| url.split_once(','))
        && !header.ends_with(";base64")
    {
        return counter.count(text);
    }
    let bytes = decoded(data).unwrap_or_default();
    if let Some(pages) = pdf_pages(&bytes) {
        return pages.saturating_mul(page_tokens(family));
    }
    let size = imagesize::blob_size(&bytes)
        .ok()
        .filter(|size| [size.width, size.height].iter().all(|side| SIDES.contains(side)));
    if size.is_some() || stated == Stated::Image {
        let size = size.map(|size| Size(size.width as f64, size.height as f64));
        return image_tokens(size, detail, family).unwrap_or(UNKNOWN_MEDIA_TOKENS);
    }
    match str::from_utf8(&bytes) {
        Ok(text) if stated == Stated::MaybeText && !text.is_empty() && !text.contains('\0') => {
            counter.count(text)
        }
        _ => UNKNOWN_MEDIA_TOKENS,
    }
}

fn decoded(data: &str) -> Option<Vec<u8>> {
    let digits: String = data.rsplit(";base64,").next()?.split_ascii_whitespace().collect();
    let config =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    // Google's SDK saves bytes in the second alphabet.
    let mut alphabets = [STANDARD, URL_SAFE].into_iter();
    alphabets.find_map(|alphabet| GeneralPurpose::new(&alphabet, config).decode(&digits).ok())
}

fn page_tokens(family: Family) -> usize {
    match family {
        Family::Gemini { is_newer: false } => 258,
        Family::Gemini { is_newer: true } => 560,
        _ => PAGE_TOKENS,
    }
}

fn image_tokens(size: Option<Size>, detail: Detail, family: Family) -> Option<usize> {
    match family {
        Family::Claude { is_newer: true } => {
            Some(size.map_or(4_784, |size| size.within(2_576.0).patches(28.0).min(4_784)))
        }
        Family::Claude { is_newer: false } | Family::Unknown => {
            Some(size?.within(1_568.0).patches(28.0).min(1_568))
        }
        Family::Gemini { is_newer: true } => Some(match detail {
            Detail::Low => 280,
            Detail::Auto | Detail::High => 1_120,
            Detail::Original => 2_240,
        }),
        Family::Gemini { is_newer: false } if detail == Detail::Low => Some(64),
        Family::Gemini { is_newer: false } => Some(258 * size?.within(3_072.0).patches(768.0)),
        Family::Gpt { version, tier }
            if version >= (5, 2) || (version >= (4, 1) && tier != GptTier::Full) =>
        {
            gpt_patch_tokens(size, detail, version, tier)
        }
        Family::Gpt { version, .. } => {
            let (base, a_tile) = if version >= (5, 0) { (70, 140) } else { (85, 170) };
            if detail == Detail::Low {
                return Some(base);
            }
            let size = size?.within(2_048.0);
            Some(base + a_tile * size.scaled(768.0 / size.0.min(size.1)).patches(512.0))
        }
    }
}

fn gpt_patch_tokens(
    size: Option<Size>,
    detail: Detail,
    version: (u32, u32),
    tier: GptTier,
) -> Option<usize> {
    let is_original = detail == Detail::Original || (detail == Detail::Auto && version >= (5, 5));
    let patches = match size {
        None if detail == Detail::Low => 256,
        None => return None,
        Some(size) if detail == Detail::Low => size.within(512.0).patches(32.0),
        Some(size) if tier != GptTier::Full || version < (5, 4) => {
            size.within(2_048.0).patches(32.0).min(1_536)
        }
        Some(size) if is_original => size.within(6_000.0).patches(32.0).min(10_000),
        Some(size) => size.within(2_048.0).patches(32.0).min(2_500),
    };
    let hundredths = match tier {
        GptTier::Full => 120,
        GptTier::Mini => 162,
        GptTier::Nano => 246,
    };
    Some((patches * hundredths).div_ceil(100))
}

impl Size {
    /// No vendor makes an image larger.
    fn scaled(self, factor: f64) -> Self {
        let scale = |side: f64| (side * factor.min(1.0)).round().max(1.0);
        Self(scale(self.0), scale(self.1))
    }

    fn within(self, longest_side: f64) -> Self {
        self.scaled(longest_side / self.0.max(self.1))
    }

    /// How many squares with this `side` cover it.
    fn patches(self, side: f64) -> usize {
        ((self.0 / side).ceil() * (self.1 / side).ceil()) as usize
    }
}

/// No more than this is unpacked from one file.
const MOST_UNPACKED: u64 = 64 << 20;

static PAGE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?-u)/Type\s*/Page\b").ok());

/// The number of pages, if `bytes` are a PDF that shows any. Its page objects are counted where
/// they stand, since a parser that follows the tree of pages can be sent round in circles. A page
/// that a later save replaced counts twice, which errs on the safe side.
fn pdf_pages(bytes: &[u8]) -> Option<usize> {
    memmem::find(&bytes[..bytes.len().min(1_024)], b"%PDF-")?;
    let page = PAGE.as_ref()?;
    let mut pages = page.find_iter(bytes).count();
    // Most writers pack their small objects into compressed streams.
    let (mut rest, mut room) = (bytes, MOST_UNPACKED);
    while let Some(stream) = after(rest, b"/ObjStm").and_then(|header| after(header, b"stream")) {
        let mut objects = Vec::new();
        let mut decoder = ZlibDecoder::new(stream.trim_ascii_start());
        // What comes before any damage still counts.
        let _ = decoder.by_ref().take(room).read_to_end(&mut objects);
        room -= objects.len() as u64;
        pages += page.find_iter(&objects).count();
        rest = stream.get(decoder.total_in() as usize..).unwrap_or_default();
    }
    (pages > 0).then_some(pages)
}

fn after<'b>(bytes: &'b [u8], word: &[u8]) -> Option<&'b [u8]> {
    Some(&bytes[memmem::find(bytes, word)? + word.len()..])
}
