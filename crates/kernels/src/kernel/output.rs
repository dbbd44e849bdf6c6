//! An `Output` is a matrix that several tasks write at once. It needs no lock, since each task
//! keeps to a part of its own. The activation and the residual are applied as a result is written.

#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::Instructions;
use super::elementwise::gelu_in_place;
use crate::packed::{Line, PANEL_WIDTH, padded};

/// What becomes of each result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Epilogue {
    Store,
    Gelu,
    Relu,
    /// The result is added to what the output holds.
    Add,
    AddThenRelu,
}

#[derive(Clone, Copy)]
pub struct Output<'a> {
    start: *mut f32,
    rows: usize,
    width: usize,
    epilogue: Epilogue,
    borrowed: PhantomData<&'a mut [f32]>,
}

// SAFETY: it is only written in parts, whose callers promise that they do not overlap.
unsafe impl Sync for Output<'_> {}

impl<'a> Output<'a> {
    pub fn new(values: &'a mut [f32], width: usize, epilogue: Epilogue) -> Self {
        let (start, rows) = (values.as_mut_ptr(), values.len() / width);
        Self { start, rows, width, epilogue, borrowed: PhantomData }
    }

    /// Writes `lines` to the rows from `row` down, in the `columns` from `column` on.
    ///
    /// # Safety
    ///
    /// No other thread may be writing there.
    #[inline(always)]
    pub(super) unsafe fn write(
        self,
        [row, column]: [usize; 2],
        columns: usize,
        lines: &mut [Line],
        instructions: impl Instructions,
    ) {
        assert!(row + lines.len() <= self.rows && column + columns <= self.width);
        // GELU takes all the rows at once, since each value's GELU is one long chain.
        if self.epilogue == Epilogue::Gelu {
            gelu_in_place(lines.as_flattened_mut(), instructions);
        }
        let mut place = self.start.wrapping_add(row * self.width + column);
        for line in lines {
            // SAFETY: it lies within the borrowed values, and the caller has it alone.
            let part = unsafe { std::slice::from_raw_parts_mut(place, columns) };
            match part.first_chunk_mut() {
                Some(whole) => *whole = self.join(*line, whole, instructions),
                None => write_part(part, self.join(*line, &padded(part), instructions)),
            }
            place = place.wrapping_add(self.width);
        }
    }

    /// This is [`write`](Self::write) to the columns of one panel.
    ///
    /// # Safety
    ///
    /// No other thread may be writing there.
    #[inline(always)]
    pub(super) unsafe fn write_panel(
        self,
        [row, panel]: [usize; 2],
        lines: &mut [Line],
        instructions: impl Instructions,
    ) {
        let columns = PANEL_WIDTH.min(self.width - panel * PANEL_WIDTH);
        // SAFETY: the caller has these rows of the panel alone.
        unsafe { self.write([row, panel * PANEL_WIDTH], columns, lines, instructions) };
    }

    /// Says whether [`write_whole`](Self::write_whole) serves this panel and those before it.
    #[inline(always)]
    pub(super) fn takes_whole(self, panel: usize) -> bool {
        self.epilogue != Epilogue::Gelu && (panel + 1) * PANEL_WIDTH <= self.width
    }

    /// This is [`write_panel`](Self::write_panel) for the usual case. It calls nothing, so that
    /// `lines` can stay in registers.
    ///
    /// # Safety
    ///
    /// No other thread may be writing there.
    #[inline(always)]
    pub(super) unsafe fn write_whole<const ROWS: usize>(
        self,
        [row, panel]: [usize; 2],
        lines: [Line; ROWS],
        instructions: impl Instructions,
    ) {
        assert!(row + ROWS <= self.rows && self.takes_whole(panel));
        let first = self.start.wrapping_add(row * self.width + panel * PANEL_WIDTH);
        for (at, line) in lines.iter().enumerate() {
            // SAFETY: it lies within the borrowed values, and the caller has it alone.
            let place = unsafe { &mut *first.add(at * self.width).cast::<Line>() };
            *place = self.join(*line, place, instructions);
        }
    }

    #[inline(always)]
    fn join(self, mut line: Line, before: &Line, instructions: impl Instructions) -> Line {
        if let Epilogue::Add | Epilogue::AddThenRelu = self.epilogue {
            line = instructions.add_line(line, *before);
        }
        let has_relu = matches!(self.epilogue, Epilogue::Relu | Epilogue::AddThenRelu);
        instructions.max_line([if has_relu { 0.0 } else { f32::NEG_INFINITY }; PANEL_WIDTH], line)
    }
}

#[cold]
fn write_part(part: &mut [f32], line: Line) {
    part.copy_from_slice(&line[..part.len()]);
}
