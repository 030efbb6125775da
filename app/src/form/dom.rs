//! Reading a form's fields in the browser, and bringing its error into view.

use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, HtmlFormElement, HtmlInputElement};

use super::HtmlFormValues;
use crate::browser;

/// Returns the form's named inputs, selects and text areas. All are typed as inputs, because they
/// have the same `name`, `type` and `value` properties.
fn controls(form: &HtmlFormElement) -> impl Iterator<Item = HtmlInputElement> {
    let elements = form.elements();
    (0..elements.length())
        .filter_map(move |index| elements.item(index))
        .filter(|element| ["input", "select", "textarea"].contains(&element.local_name().as_str()))
        .map(JsCast::unchecked_into::<HtmlInputElement>)
        .filter(|control| !control.name().is_empty())
}

/// Returns the fields that have a value, including those that are not displayed, without the files.
pub(crate) fn read_form(form: &HtmlFormElement) -> HtmlFormValues {
    let mut values = HtmlFormValues::default();
    for control in controls(form) {
        let is_set = match control.type_().as_str() {
            "checkbox" | "radio" => control.checked(),
            "file" => false,
            _ => !control.value().is_empty(),
        };
        if is_set && !HtmlFormValues::is_upload_field(&control.name()) {
            values.set(&control.name(), &control.value());
        }
    }
    values
}

/// Gives the fields that `values` names those values, and leaves the others as they are.
pub(crate) fn fill_form(form: &HtmlFormElement, values: &HtmlFormValues) {
    for control in controls(form).filter(|control| values.is_on(&control.name())) {
        match control.type_().as_str() {
            "checkbox" | "radio" => {
                control.set_checked(control.value() == values.get(&control.name()))
            }
            _ => control.set_value(values.get(&control.name())),
        }
    }
}

/// Removes the fields that the page does not display from the data of a `formdata` event. A field in
/// a collapsed section counts as displayed.
#[cfg(feature = "hydrate")]
pub(crate) fn omit_hidden_fields(event: &web_sys::Event) -> Option<()> {
    let form: HtmlFormElement = event.target()?.dyn_into().ok()?;
    let data: web_sys::FormData =
        web_sys::js_sys::Reflect::get(event, &"formData".into()).ok()?.dyn_into().ok()?;
    let is_hidden = |element: Element| {
        let style = leptos::prelude::window().get_computed_style(&element).ok().flatten();
        style.is_some_and(|style| {
            style.get_property_value("display").is_ok_and(|display| display == "none")
        })
    };
    for control in controls(&form) {
        if std::iter::successors(control.parent_element(), |element| element.parent_element())
            .any(is_hidden)
        {
            data.delete(&control.name());
        }
    }
    Some(())
}

/// Opens the sections around the first error in `root`, and moves the focus to its field.
pub(crate) fn reveal_error(root: &Element) -> Option<()> {
    let error = root.query_selector("form .error").ok()??;
    browser::open_sections_around(&error);
    let field = root.query_selector("[aria-invalid]").ok()?;
    field.as_ref().unwrap_or(&error).unchecked_ref::<HtmlElement>().focus().ok()?;
    let bounds = error.get_bounding_client_rect();
    if bounds.top() < 0.0
        || bounds.bottom() > leptos::prelude::window().inner_height().ok()?.as_f64()?
    {
        error.scroll_into_view_with_bool(false);
    }
    Some(())
}
