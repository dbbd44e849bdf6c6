//! Attention is computed as two products on the same tiles as the linear layers. One task takes one
//! head of one sequence, and packs that head's keys and values into panels.
//!
//! Each tile of queries goes through the keys, the softmax and the values before the next starts,
//! so only its rows of shares are ever held.

#![allow(unsafe_code)]

use super::Instructions;
use super::elementwise::softmax;
use super::output::{Epilogue, Output};
use super::tile::{LARGE_PANELS, LARGE_ROWS, Lookahead, Runs, TILE_ROWS, Tile, each, side_by_side};
use crate::Buffer;
use crate::packed::{Line, PANEL_WIDTH};

#[derive(Clone, Copy)]
pub struct Sequences<'a> {
    pub count: usize,
    pub tokens: usize,
    /// How many of each sequence's first tokens need a result.
    pub queries: usize,
    pub width: usize,
    pub heads: usize,
    /// This is [count, tokens], and is added to every query's logits. Each sequence must have at
    /// least one finite value.
    pub key_bias: Option<&'a [f32]>,
}

impl Sequences<'_> {
    fn head_width(self) -> usize {
        self.width / self.heads
    }

    fn key_panels(self) -> usize {
        self.tokens.div_ceil(PANEL_WIDTH)
    }
}

pub struct Attention<'a> {
    sequences: Sequences<'a>,
    qkv: &'a [f32],
    mixed: Output<'a>,
}

impl<'a> Attention<'a> {
    pub fn new(sequences: Sequences<'a>, qkv: &'a [f32], mixed: &'a mut [f32]) -> Self {
        let Sequences { count, tokens, queries, width, heads, key_bias } = sequences;
        assert!(
            width > 0 && width.is_multiple_of(heads),
            "{heads} heads do not divide a width of {width}"
        );
        assert!((1..=tokens).contains(&queries), "{queries} queries are not among {tokens} tokens");
        let size = |dims: &[usize]| dims.iter().try_fold(count, |size, dim| size.checked_mul(*dim));
        assert_eq!(
            Some(qkv.len()),
            size(&[tokens, 3, width]),
            "qkv is not [count, tokens, 3 × width]"
        );
        assert_eq!(
            Some(mixed.len()),
            size(&[queries, width]),
            "the output is not [count, queries, width]"
        );
        assert!(
            key_bias.is_none_or(|bias| Some(bias.len()) == size(&[tokens])),
            "the key bias is not [count, tokens]"
        );
        Self { sequences, qkv, mixed: Output::new(mixed, width, Epilogue::Store) }
    }

    pub fn tasks(&self) -> usize {
        self.sequences.count * self.sequences.heads
    }
}

#[derive(Default)]
pub struct AttentionScratch {
    keys: Buffer<Line>,
    values: Buffer<Line>,
    key_bias: Buffer<Line>,
    shares: Buffer<Line>,
}

/// One head of one sequence, with its keys and values packed as the weights of two layers.
struct Head<'a> {
    attention: &'a Attention<'a>,
    /// This starts at the head's first value in the sequence's first query.
    qkv: &'a [f32],
    /// This is the row and column of the same value in the output.
    first_output: [usize; 2],
    keys: &'a mut [Line],
    values: &'a mut [Line],
    key_bias: &'a mut [Line],
    shares: &'a mut [Line],
}

impl AttentionScratch {
    /// Grows the buffers, so that no task has to.
    pub fn fit(&mut self, sequences: Sequences) -> [&mut [Line]; 4] {
        let (head_width, key_panels) = (sequences.head_width(), sequences.key_panels());
        [
            self.keys.resized(key_panels * head_width),
            self.values.resized(head_width.div_ceil(PANEL_WIDTH) * sequences.tokens),
            self.key_bias.resized(key_panels),
            self.shares.resized(LARGE_ROWS * key_panels),
        ]
    }
}

/// # Safety
///
/// See [`Operations::attend`](super::Operations::attend).
#[inline(always)]
pub(super) unsafe fn run<I: Instructions>(
    attention: &Attention,
    task: usize,
    scratch: &mut AttentionScratch,
    instructions: I,
) {
    let sequences @ Sequences { tokens, queries, width, heads, .. } = attention.sequences;
    let (sequence, first_column) = (task / heads, task % heads * sequences.head_width());
    let [keys, values, key_bias, shares] = scratch.fit(sequences);
    let qkv = &attention.qkv[sequence * tokens * 3 * width + first_column..];
    let first_output = [sequence * queries, first_column];
    let mut head = Head { attention, qkv, first_output, keys, values, key_bias, shares };
    head.pack(sequence);
    if I::HAS_LARGE_TILES {
        head.mix_all::<LARGE_PANELS>(instructions);
    } else {
        head.mix_all::<1>(instructions);
    }
}

impl Head<'_> {
    #[inline(always)]
    fn pack(&mut self, sequence: usize) {
        let sequences @ Sequences { tokens, width, .. } = self.attention.sequences;
        let head_width = sequences.head_width();
        // The last panel's spare keys are zero, and get no share.
        self.keys[(sequences.key_panels() - 1) * head_width..].fill([0.0; PANEL_WIDTH]);
        let (bias, spare) = self.key_bias.as_flattened_mut().split_at_mut(tokens);
        spare.fill(f32::NEG_INFINITY);
        match sequences.key_bias {
            Some(given) => bias.copy_from_slice(&given[sequence * tokens..][..tokens]),
            None => bias.fill(0.0),
        }
        for token in 0..tokens {
            let key = &self.qkv[(3 * token + 1) * width..][..head_width];
            let panel = &mut self.keys[token / PANEL_WIDTH * head_width..][..head_width];
            for (line, key) in panel.iter_mut().zip(key) {
                line[token % PANEL_WIDTH] = *key;
            }
            let (whole, rest) = self.qkv[(3 * token + 2) * width..][..head_width].as_chunks();
            for (panel, line) in whole.iter().enumerate() {
                self.values[panel * tokens + token] = *line;
            }
            if !rest.is_empty() {
                self.values[whole.len() * tokens + token][..rest.len()].copy_from_slice(rest);
            }
        }
    }

    #[inline(always)]
    fn mix_all<const PANELS: usize>(&mut self, instructions: impl Instructions) {
        let queries = self.attention.sequences.queries;
        let mut query = 0;
        while query < queries {
            query += match queries - query {
                LARGE_ROWS.. if PANELS > 1 => {
                    self.mix::<LARGE_ROWS, PANELS, _>(query, instructions)
                }
                TILE_ROWS.. => self.mix::<TILE_ROWS, PANELS, _>(query, instructions),
                _ => self.mix::<1, PANELS, _>(query, instructions),
            };
        }
    }

    /// A panel that is repeated to fill a tile writes the same values again. Returns `ROWS`.
    #[inline(always)]
    fn mix<const ROWS: usize, const PANELS: usize, I: Instructions>(
        &mut self,
        first_query: usize,
        instructions: I,
    ) -> usize {
        let sequences @ Sequences { tokens, width, .. } = self.attention.sequences;
        let (head_width, key_panels) = (sequences.head_width(), sequences.key_panels());
        let scale = (head_width as f32).sqrt().recip();

        let starts = std::array::from_fn(|row| (first_query + row) * 3 * width);
        let (runs, lookahead) = (Runs::single(head_width), Lookahead::still(self.keys));
        let queries = Tile::<_, ROWS> { values: self.qkv, starts, runs, lookahead };
        for first in (0..key_panels).step_by(PANELS) {
            let panels = side_by_side::<PANELS>(first, key_panels);
            let keys = each(panels, |panel| &self.keys[panel * head_width..]);
            let sums = instructions.apart(
                #[inline(always)]
                || instructions.sum_f32(&queries, keys),
            );
            for (panel, sums) in panels.iter().zip(&sums) {
                for (row, sums) in sums.iter().enumerate() {
                    self.shares[row * key_panels + panel] = instructions.mul_add_line(
                        *sums,
                        [scale; PANEL_WIDTH],
                        self.key_bias[*panel],
                    );
                }
            }
        }
        let mut factors = [0.0; ROWS];
        for (row, factor) in factors.iter_mut().enumerate() {
            *factor = softmax::<I>(&mut self.shares[row * key_panels..][..key_panels]);
        }

        let starts = std::array::from_fn(|row| row * key_panels * PANEL_WIDTH);
        let (values, runs) = (self.shares.as_flattened(), Runs::single(tokens));
        let shares = Tile::<_, ROWS> { values, starts, runs, lookahead };
        let value_panels = head_width.div_ceil(PANEL_WIDTH);
        for first in (0..value_panels).step_by(PANELS) {
            let panels = side_by_side::<PANELS>(first, value_panels);
            let values = each(panels, |panel| &self.values[panel * tokens..]);
            let mut sums = instructions.apart(
                #[inline(always)]
                || instructions.sum_f32(&shares, values),
            );
            for (panel, lines) in panels.iter().zip(&mut sums) {
                for (line, factor) in lines.iter_mut().zip(factors) {
                    *line = instructions.add_scaled(Line::default(), factor, *line);
                }
                let ([row, column], left) = (self.first_output, panel * PANEL_WIDTH);
                let (place, columns) = ([row + first_query, column + left], head_width - left);
                // SAFETY: this head's columns of this sequence belong to this task alone.
                unsafe {
                    self.attention.mixed.write(
                        place,
                        columns.min(PANEL_WIDTH),
                        lines,
                        instructions,
                    );
                }
            }
        }
        ROWS
    }
}
