//! A minimum, and the loss's shape about it.

use super::hessian::Hessian;
use crate::error::Error;
use crate::objective::Theta;

#[derive(Debug)]
pub(crate) struct Optimum {
    pub theta: Theta,
    pub loss: f64,
    pub hessian: Hessian,
}

pub(super) fn no_minimum() -> Error {
    Error::Input(
        "the labels are separable, in whole or in part, so the logistic loss has no minimum: it \
         falls for ever as the coefficients grow. Add a penalty, such as --l2 1e-3"
            .into(),
    )
}
