//! These are the structs that a caller fills in. Each starts with its own size, and all zeros means
//! the default. So a later release can add fields at the end, and still read an older caller's.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::{ptr, slice};

use forelook_core::picture::require_size;
use forelook_core::{Options, Pixels, Precision, Result, YuvColour};

use crate::status::invalid;

/// 32-bit floats.
pub const FORELOOK_PRECISION_F32: u32 = 0;
/// Weights of half the size.
pub const FORELOOK_PRECISION_F16: u32 = 1;
/// The fastest, with slightly other results.
pub const FORELOOK_PRECISION_INT8: u32 = 2;

/// One plane of three bytes a pixel, red first.
pub const FORELOOK_FORMAT_RGB: u32 = 0;
/// One plane of three bytes a pixel, blue first.
pub const FORELOOK_FORMAT_BGR: u32 = 1;
/// A plane of luma, and one of U and V in pairs at half the width and height, rounded up.
pub const FORELOOK_FORMAT_NV12: u32 = 2;
/// A plane of luma, and one each of U and V at half the width and height, rounded up.
pub const FORELOOK_FORMAT_I420: u32 = 3;

/// BT.601 with luma from 16 to 235, as in most webcams.
pub const FORELOOK_COLOUR_BT601_LIMITED: u32 = 0;
/// BT.601 with luma from 0 to 255, as in JPEG.
pub const FORELOOK_COLOUR_BT601_FULL: u32 = 1;
/// BT.709 with luma from 16 to 235, as in most HD video.
pub const FORELOOK_COLOUR_BT709_LIMITED: u32 = 2;
/// BT.709 with luma from 0 to 255.
pub const FORELOOK_COLOUR_BT709_FULL: u32 = 3;

/// How an engine computes. Set `struct_size`, and leave as zeros what you do not need.
#[repr(C)]
pub struct ForelookOptions {
    /// This is `sizeof(ForelookOptions)`.
    pub struct_size: usize,
    /// The file or folder of the backbone's weights, in UTF-8. If it is null, they are looked for in
    /// Forelook's cache when the first picture comes. Nothing is downloaded.
    pub backbone: *const c_char,
    /// The share of announcements that must be right, such as 0.8. With 0 there are none.
    pub announce: f64,
    /// One of `FORELOOK_PRECISION_*`.
    pub precision: u32,
    /// The most threads that share a step, the caller's included. 0 means 1.
    pub threads: u32,
    /// If this is not 0, no scene is called unfamiliar.
    pub any_scene: u32,
    /// If this is not 0, no picture is called frozen.
    pub tripod: u32,
}

/// A picture of eight bits a sample. It is read only during the call that takes it.
#[repr(C)]
pub struct ForelookPicture {
    /// This is `sizeof(ForelookPicture)`.
    pub struct_size: usize,
    /// One of `FORELOOK_FORMAT_*`.
    pub format: u32,
    /// One of `FORELOOK_COLOUR_*`, for NV12 and I420.
    pub colour: u32,
    /// The number of pixels in a row.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
    /// The first byte of each plane that the format has.
    pub planes: [*const u8; 3],
    /// The distance from one row of each plane to the next. 0 means that rows have no padding.
    pub strides_bytes: [usize; 3],
}

/// Copies as much of a caller's struct as both sides know, and fills the rest with zeros.
///
/// # Safety
///
/// `given` must start with the number of bytes that it has. Any bytes must be a valid `T`.
unsafe fn read_sized<T>(given: *const T) -> Result<T> {
    // SAFETY: the struct starts with its size.
    let size = unsafe { given.cast::<usize>().read() };
    if size < size_of::<usize>() {
        return Err(invalid("a struct's `struct_size` is not set"));
    }
    let mut own = MaybeUninit::<T>::zeroed();
    // SAFETY: both have at least this many bytes, and any bytes are a valid `T`.
    unsafe {
        ptr::copy_nonoverlapping(
            given.cast::<u8>(),
            own.as_mut_ptr().cast(),
            size.min(size_of::<T>()),
        );
        Ok(own.assume_init())
    }
}

/// # Safety
///
/// `text` must be null or end with a zero byte.
pub unsafe fn path(text: *const c_char) -> Result<Option<PathBuf>> {
    // SAFETY: it is not null, and so ends with a zero byte.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    Ok(text.transpose().map_err(|_| invalid("a path is not UTF-8"))?.map(PathBuf::from))
}

/// Gives the options, and the path of any backbone.
///
/// # Safety
///
/// `given` must be null, or as `forelook.h` describes it.
pub unsafe fn options(given: *const ForelookOptions) -> Result<(Options, Option<PathBuf>)> {
    let mut options = Options::default();
    if given.is_null() {
        return Ok((options, None));
    }
    // SAFETY: it starts with its size, and has only numbers and pointers.
    let given = unsafe { read_sized(given) }?;
    options.precision = match given.precision {
        FORELOOK_PRECISION_F32 => Precision::F32,
        FORELOOK_PRECISION_F16 => Precision::F16,
        FORELOOK_PRECISION_INT8 => Precision::Int8,
        other => return Err(invalid(format!("there is no precision {other}"))),
    };
    let threads =
        u16::try_from(given.threads).map_err(|_| invalid("there are too many threads"))?;
    options.threads = NonZeroU16::new(threads).unwrap_or(NonZeroU16::MIN);
    (options.any_scene, options.tripod) = (given.any_scene != 0, given.tripod != 0);
    options.announce = (given.announce != 0.0).then_some(given.announce);
    // SAFETY: the path is null or C's text.
    Ok((options, unsafe { path(given.backbone) }?))
}

/// # Safety
///
/// `given` must be null, or as `forelook.h` describes it. Its planes must stay unchanged for `'a`.
pub unsafe fn pixels<'a>(given: *const ForelookPicture) -> Result<Pixels<'a>> {
    if given.is_null() {
        return Err(invalid("the picture is null"));
    }
    // SAFETY: it starts with its size, and has only numbers and pointers.
    let ForelookPicture { format, colour, width, height, planes, strides_bytes, .. } =
        unsafe { read_sized(given) }?;
    require_size(width, height)?;
    let plane = |at: usize, row_bytes: u32, rows: u32| {
        let (start, row_bytes) = (planes[at], row_bytes as usize);
        let stride = if strides_bytes[at] == 0 { row_bytes } else { strides_bytes[at] };
        let bytes = stride.checked_mul(rows as usize - 1).and_then(|it| it.checked_add(row_bytes));
        let bytes = bytes.filter(|bytes| !start.is_null() && isize::try_from(*bytes).is_ok());
        let bytes =
            bytes.ok_or_else(|| invalid(format!("plane {at} is null, or its stride is huge")))?;
        // SAFETY: a plane reaches from its first byte to the end of its last row.
        Ok::<_, forelook_core::Error>((unsafe { slice::from_raw_parts(start, bytes) }, stride))
    };
    let colour = || match colour {
        FORELOOK_COLOUR_BT601_LIMITED => Ok(YuvColour::Bt601Limited),
        FORELOOK_COLOUR_BT601_FULL => Ok(YuvColour::Bt601Full),
        FORELOOK_COLOUR_BT709_LIMITED => Ok(YuvColour::Bt709Limited),
        FORELOOK_COLOUR_BT709_FULL => Ok(YuvColour::Bt709Full),
        other => Err(invalid(format!("there is no colour {other}"))),
    };
    let [columns, rows] = [width, height].map(|side| side.div_ceil(2));
    match format {
        FORELOOK_FORMAT_RGB | FORELOOK_FORMAT_BGR => {
            let (bytes, stride) = plane(0, 3 * width, height)?;
            let new = if format == FORELOOK_FORMAT_RGB { Pixels::rgb } else { Pixels::bgr };
            new(bytes, width, height, stride)
        }
        FORELOOK_FORMAT_NV12 => Pixels::nv12(
            [plane(0, width, height)?, plane(1, 2 * columns, rows)?],
            width,
            height,
            colour()?,
        ),
        FORELOOK_FORMAT_I420 => {
            let planes =
                [plane(0, width, height)?, plane(1, columns, rows)?, plane(2, columns, rows)?];
            Pixels::i420(planes, width, height, colour()?)
        }
        other => Err(invalid(format!("there is no format {other}"))),
    }
}
