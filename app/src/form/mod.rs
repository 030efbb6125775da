//! The one form component of the pages, with its fields and its confirmation.

mod component;
mod confirm;
mod dom;
mod fields;
mod state;
mod values;

#[cfg(feature = "hydrate")]
pub(crate) use self::dom::{omit_hidden_fields, reveal_error};
#[cfg(feature = "ssr")]
pub use self::values::FormPostResult;
pub use self::values::{HtmlFormValues, optional};
pub(crate) use self::{
    component::{Form, provide_drafts},
    confirm::Confirm,
    dom::{fill_form, read_form},
    fields::{Checkbox, FieldError, Input, Select, ShownValue, TextArea, choices, field_error},
    state::{FormState, initial_value},
};
#[cfg(feature = "ssr")]
pub(crate) use self::{
    component::{provide_refusal_claim, result_banner},
    values::{changed, dollars},
};
