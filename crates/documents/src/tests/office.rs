use super::{assert_has, data, document, refusal, zip};
use crate::first_sheet;

const RELATIONSHIPS_URI: &str =
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const WORD_NAMESPACE: &str =
    r#"xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main""#;
const SLIDE_NAMESPACES: &str = concat!(
    r#" xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main""#,
    r#" xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main""#,
    r#" xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships""#,
);
const ODF_NAMESPACES: &str = concat!(
    r#" xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0""#,
    r#" xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0""#,
    r#" xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0""#,
    r#" xmlns:xlink="http://www.w3.org/1999/xlink""#,
);

fn relationships(all: &[(&str, &str)]) -> String {
    let one = |((kind, target), id): (&(&str, &str), u32)| {
        format!(
            r#"<Relationship Id="rId{id}" Type="{RELATIONSHIPS_URI}/{kind}" Target="{target}"/>"#
        )
    };
    let all: String = all.iter().zip(1..).map(one).collect();
    format!(
        r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{all}</Relationships>"#
    )
}

#[test]
fn meaningful_word_formatting_is_preserved() {
    for (name, parts) in [
        ("strike.docx", &["[struck out: 900]750 EUR"][..]),
        ("math.docx", &["sqrt(49)", "2(3+4)"]),
        ("merged.docx", &["| [merged left] | 95 |"]),
        ("comment.docx", &["[Comment"]),
        ("link.docx", &["(https://"]),
    ] {
        assert_has(&document(name, data(name)).text, parts);
    }
}

#[test]
fn clauses_keep_their_numbers_and_footnotes_their_marks() {
    let clause = |level: u8, text: &str| {
        format!(
            r#"<w:p><w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="1"/></w:numPr></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>"#
        )
    };
    let level = |level: u8, format: &str, text: &str| {
        format!(
            r#"<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{format}"/><w:lvlText w:val="{text}"/></w:lvl>"#
        )
    };
    let noted =
        r#"<w:p><w:r><w:t>Pay 50</w:t></w:r><w:r><w:footnoteReference w:id="2"/></w:r></w:p>"#;
    let body = [clause(0, "Rent"), clause(1, "Due"), clause(0, "Term"), noted.to_owned()].concat();
    let levels = level(0, "decimal", "%1.") + &level(1, "lowerLetter", "%1(%2)");
    let file = zip(&[
        (
            "word/document.xml",
            &format!("<w:document {WORD_NAMESPACE}><w:body>{body}</w:body></w:document>"),
        ),
        (
            "word/numbering.xml",
            &format!(
                r#"<w:numbering {WORD_NAMESPACE}><w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>"#
            ),
        ),
        (
            "word/footnotes.xml",
            &format!(
                r#"<w:footnotes {WORD_NAMESPACE}><w:footnote w:id="2"><w:p><w:r><w:t>Before tax</w:t></w:r></w:p></w:footnote></w:footnotes>"#
            ),
        ),
    ]);
    let text = document("lease.docx", file).text;
    assert_has(&text, &["1. Rent", "1(a) Due", "2. Term", "Pay 50[^1]", "[^1]: Before tax"]);
}

#[test]
fn every_sheet_is_read_as_it_is_displayed() {
    let main = r#"xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main""#;
    let sheet = |cells: &str| {
        format!(r#"<worksheet {main}><sheetData><row r="1">{cells}</row></sheetData></worksheet>"#)
    };
    let file = zip(&[
        (
            "[Content_Types].xml",
            r#"<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Default Extension="xml" ContentType="application/xml"/></Types>"#,
        ),
        ("_rels/.rels", &relationships(&[("officeDocument", "xl/workbook.xml")])),
        (
            "xl/workbook.xml",
            &format!(
                r#"<workbook {main} xmlns:r="{RELATIONSHIPS_URI}"><sheets><sheet name="Plan" sheetId="1" r:id="rId1"/><sheet name="Notes" sheetId="2" r:id="rId2"/></sheets></workbook>"#
            ),
        ),
        (
            "xl/_rels/workbook.xml.rels",
            &relationships(&[
                ("worksheet", "worksheets/sheet1.xml"),
                ("worksheet", "worksheets/sheet2.xml"),
                ("styles", "styles.xml"),
            ]),
        ),
        (
            "xl/styles.xml",
            &format!(
                r#"<styleSheet {main}><numFmts><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/></numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="9"/><xf numFmtId="164"/></cellXfs></styleSheet>"#
            ),
        ),
        (
            "xl/worksheets/sheet1.xml",
            &sheet(
                r#"<c r="A1" s="1"><v>0.25</v></c><c r="B1" s="2"><v>46023</v></c><c r="C1"><f>1+1</f><v>2</v></c>"#,
            ),
        ),
        (
            "xl/worksheets/sheet2.xml",
            &sheet(r#"<c r="A1" t="inlineStr"><is><t>Net of tax</t></is></c>"#),
        ),
    ]);
    let text = document("plan.xlsx", &file).text;
    assert_has(
        &text,
        &["[Sheet \"Plan\"]\n| 25% | 2026-01-01 | 2 |", "[Sheet \"Notes\"]\n| Net of tax |"],
    );
    assert_eq!(first_sheet(&file).unwrap().unwrap(), [["25%", "2026-01-01", "2"]]);
}

#[test]
fn open_documents_are_read() {
    let file = |kind: &str, body: &str| {
        let content = format!(
            "<office:document-content {ODF_NAMESPACES}><office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
        );
        zip(&[
            ("mimetype", &format!("application/vnd.oasis.opendocument.{kind}")),
            ("content.xml", &content),
        ])
    };
    let text = file(
        "text",
        r#"<text:h>Terms</text:h><text:p>See <text:a xlink:href="https://example.com/a">this</text:a></text:p>"#,
    );
    assert_has(&document("a.odt", text).text, &["Terms", "See this (https://example.com/a)"]);
    let cell = r#"<table:table-cell office:value-type="percentage" office:value="0.25" table:number-columns-repeated="2"><text:p>25%</text:p></table:table-cell>"#;
    let sheet = file(
        "spreadsheet",
        &format!(
            r#"<table:table table:name="Plan"><table:table-row>{cell}</table:table-row></table:table>"#
        ),
    );
    assert_has(&document("a.ods", sheet).text, &["[Sheet \"Plan\"]\n| 25% | 25% |"]);
}

#[test]
fn slides_come_in_their_order_with_their_notes() {
    let part = |root: &str, text: &str| {
        format!(
            r#"<p:{root} {SLIDE_NAMESPACES}><p:cSld><p:spTree><p:sp><p:nvSpPr><p:nvPr><p:ph type="body"/></p:nvPr></p:nvSpPr><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp></p:spTree></p:cSld></p:{root}>"#
        )
    };
    let file = zip(&[
        (
            "ppt/presentation.xml",
            &format!(
                r#"<p:presentation {SLIDE_NAMESPACES}><p:sldIdLst><p:sldId id="256" r:id="rId2"/><p:sldId id="257" r:id="rId1"/></p:sldIdLst></p:presentation>"#
            ),
        ),
        (
            "ppt/_rels/presentation.xml.rels",
            &relationships(&[("slide", "slides/slide1.xml"), ("slide", "slides/slide2.xml")]),
        ),
        ("ppt/slides/slide1.xml", &part("sld", "Costs")),
        ("ppt/slides/slide2.xml", &part("sld", "Aims")),
        (
            "ppt/slides/_rels/slide1.xml.rels",
            &relationships(&[("notesSlide", "../notesSlides/notesSlide1.xml")]),
        ),
        ("ppt/notesSlides/notesSlide1.xml", &part("notes", "Not final")),
    ]);
    let text = document("deck.pptx", file).text;
    assert_has(&text, &["[Slide 1]\nAims", "[Slide 2]\nCosts", "[Speaker notes]\nNot final"]);
}

#[test]
fn a_plain_archive_and_a_truncated_file_are_refused() {
    assert_has(&refusal("a.zip", zip(&[("a.txt", "A")])), &["is an archive but not a document"]);
    assert_has(&refusal("a.docx", &data("link.docx")[..200]), &["a.docx is damaged"]);
}
