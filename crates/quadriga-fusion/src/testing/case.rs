//! A pass with its inputs, and the comparison of a back end's results with the evaluator's.

use super::scalar::float;
use super::{Data, evaluate, same_value};
use crate::{Ending, Pass, Reducer};

/// A pass and the buffers that it starts with.
#[derive(Clone, Debug)]
pub struct Case {
    /// The pass.
    pub pass: Pass,
    /// Its buffers, with gaps and margins that must stay as they are.
    pub buffers: Vec<Data>,
}

impl Case {
    /// The buffers after the pass, by [`evaluate`].
    pub fn expected(&self) -> Vec<Data> {
        let mut buffers = self.buffers.clone();
        evaluate(&self.pass, &mut buffers);
        buffers
    }

    /// Panics unless `actual` is what the pass leaves in the buffers.
    #[track_caller]
    pub fn assert_matches(&self, actual: &[Data]) {
        self.assert_same(&self.expected(), actual);
    }

    /// The same, given [`Case::expected`].
    #[track_caller]
    pub fn assert_same(&self, expected: &[Data], actual: &[Data]) {
        assert_eq!(expected.len(), actual.len());
        for buffer in 0..expected.len() {
            let highs = self.highs_beside(buffer).map(|highs| &expected[highs]);
            let overflowed = highs.is_some_and(|highs| {
                (0..highs.len()).any(|index| !float(highs.get(index)).is_finite())
            });
            for index in 0..expected[buffer].len() {
                let (wanted, got) = (expected[buffer].get(index), actual[buffer].get(index));
                let unspecified =
                    || float(wanted) == float(got) || overflowed && float(got).is_nan();
                assert!(
                    same_value(wanted, got) || highs.is_some() && unspecified(),
                    "element {index} of buffer {buffer} is {got:?}, not {wanted:?}, after {:?}",
                    self.pass
                );
            }
        }
    }

    /// If `buffer` receives the low parts of a compensated sum, the buffer of the high parts.
    fn highs_beside(&self, buffer: usize) -> Option<usize> {
        let Ending::Reduce { reducers, .. } = &self.pass.ending else { return None };
        let mut end = 0;
        reducers.iter().find_map(|&reducer| {
            end += reducer.width();
            let found =
                reducer == Reducer::CompensatedSum && self.pass.outputs[end - 1].buffer == buffer;
            found.then(|| self.pass.outputs[end - 2].buffer)
        })
    }
}
