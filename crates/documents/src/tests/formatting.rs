//! Tests that formatting which carries meaning is read in the same way from every format. The XML
//! here declares no namespaces, so these tests also show that undeclared prefixes are accepted.

use protocol::Document;

use super::{assert_has, document, text_of, zip};

fn docx(body: &str) -> Document {
    let source = format!("<w:document><w:body>{body}</w:body></w:document>");
    document("a.docx", zip(&[("word/document.xml", &source)]))
}

/// Reads a paragraph in which the style `marked` has the given text properties.
fn odt(properties: &str, paragraph: &str) -> Document {
    let content = format!(
        r#"<office:document-content>
        <style:font-face style:name="Symbol1" svg:font-family="Symbol"/>
        <style:style style:name="marked"><style:text-properties {properties}/></style:style>
        <office:body><office:text><text:p>{paragraph}</text:p></office:text></office:body>
        </office:document-content>"#
    );
    let media_type = "application/vnd.oasis.opendocument.text";
    document("a.odt", zip(&[("mimetype", media_type), ("content.xml", &content)]))
}

fn word_run(properties: &str, text: &str) -> String {
    format!("<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>")
}

#[test]
fn symbol_fonts_are_converted_in_rtf() {
    assert_eq!(text_of("symbol-font.rtf"), "Dose 5 µg, ≥ 3 days ✓");
}

#[test]
fn a_symbol_font_ignores_the_code_page_of_an_rtf_file() {
    let file = r"{\rtf1\ansicpg1251{\fonttbl{\f0 Arial;}{\f1 Symbol;}}{\f1\'b3} 3}";
    assert_eq!(document("a.rtf", file).text, "≥ 3");
}

#[test]
fn a_symbol_field_is_converted() {
    let file = r#"{\rtf1 5 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 12}{\fldrslt}}g}"#;
    assert_eq!(document("a.rtf", file).text, "5 µg");
}

#[test]
fn symbol_fonts_are_converted_in_docx() {
    for stored in ["m", "\u{f06d}"] {
        let symbol = word_run(r#"<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>"#, stored);
        assert_eq!(docx(&format!("<w:p>{symbol}{}</w:p>", word_run("", "g"))).text, "µg");
    }
}

#[test]
fn symbol_fonts_are_converted_in_odt() {
    let paragraph = r#"5 <text:span text:style-name="marked">m</text:span>g"#;
    assert_eq!(odt(r#"style:font-name="Symbol1""#, paragraph).text, "5 µg");
}

#[test]
fn symbol_fonts_are_converted_in_html() {
    let html = r#"5 <font face="Symbol">m</font>g <i style="font-family: 'Wingdings 2'">P</i>"#;
    assert_eq!(crate::web::full_text(html, 100).unwrap().text, "5 µg ✓\n");
}

#[test]
fn an_unknown_symbol_is_not_shown_as_a_letter() {
    assert_eq!(document("a.rtf", r"{\rtf1{\fonttbl{\f1 Webdings;}}\f1 A}").text, "\u{fffd}");
}

#[test]
fn a_tick_that_is_a_bullet_is_kept() {
    let file = r"{\rtf1{\fonttbl{\f1 Wingdings;}}{\listtext\f1\'fc\tab}Backups\par}";
    assert_eq!(document("a.rtf", file).text, "✓ Backups");
}

#[test]
fn hidden_text_is_left_out_and_named_in_every_format() {
    for document in [
        docx(&format!("<w:p>{}{}</w:p>", word_run("", "Shown"), word_run("<w:vanish/>", "Not"))),
        odt(
            r#"text:display="none""#,
            r#"Shown<text:span text:style-name="marked">Not</text:span>"#,
        ),
        document("a.rtf", r"{\rtf1 Shown{\v Not}}"),
    ] {
        assert_eq!(document.text, "Shown");
        assert_has(&document.unread.concat(), &["formatted as hidden"]);
    }
}

#[test]
fn either_property_of_a_line_strikes_out_opendocument_text() {
    for line in
        [r#"style:text-line-through-style="solid""#, r#"style:text-line-through-type="single""#]
    {
        let paragraph = r#"<text:span text:style-name="marked">900</text:span>750"#;
        assert_eq!(odt(line, paragraph).text, "[struck out: 900]750");
    }
}

#[test]
fn raised_text_is_a_superscript() {
    let raised = word_run(r#"<w:position w:val="8"/>"#, "6");
    assert_eq!(docx(&format!("<w:p>{}{raised}</w:p>", word_run("", "10"))).text, "10^6");
    assert_eq!(document("a.rtf", r"{\rtf1 10{\up8 6}}").text, "10^6");
}
