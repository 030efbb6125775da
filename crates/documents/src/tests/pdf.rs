//! Tests what is read from a PDF besides its layout: fonts, annotations, scans and damage.

use base64::{Engine as _, prelude::BASE64_STANDARD};

use super::{assert_has, data, document, refusal};

/// A one-page PDF of 600 by 800 points. Its fonts are Helvetica (`F`), Japanese in horizontal and
/// vertical writing (`H` and `V`), and one that does not name its letters (`U`).
#[derive(Default)]
pub(super) struct TestPdf<'a> {
    pub drawing: &'a str,
    /// Further entries for the page's dictionary.
    pub page: &'a str,
    /// Further entries for the dictionary of the drawing's stream.
    pub stream: &'a str,
    /// Further entries for the document's catalog.
    pub catalog: &'a str,
    /// Further entries for the trailer.
    pub trailer: &'a str,
    /// Further objects, which are numbered from 5.
    pub objects: &'a [&'a str],
}

impl TestPdf<'_> {
    pub fn bytes(&self) -> String {
        let Self { drawing, page, stream, catalog, trailer, .. } = self;
        let composite = |encoding: &str, ordering: &str| {
            format!(
                "<< /Subtype /Type0 /BaseFont /Absent /Encoding /{encoding} /DescendantFonts [<< \
                 /Subtype /CIDFontType0 /CIDSystemInfo << /Registry (Adobe) /Ordering ({ordering}) >> \
                 >>] >>"
            )
        };
        let fonts = format!(
            "/F << /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >> /H {} /V {} /U {}",
            composite("UniJIS-UCS2-H", "Japan1"),
            composite("UniJIS-UCS2-V", "Japan1"),
            composite("Identity-H", "Identity"),
        );
        let standard = [
            format!("<< /Type /Catalog /Pages 2 0 R {catalog} >>"),
            "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
            format!(
                "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R \
                 /Resources << /Font << {fonts} >> >> {page} >>"
            ),
            format!("<< /Length {} {stream} >>\nstream\n{drawing}\nendstream", drawing.len()),
        ];
        let size = standard.len() + self.objects.len() + 1;
        let mut file = "%PDF-1.4\n".to_owned();
        let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
        let objects = standard.iter().map(String::as_str).chain(self.objects.iter().copied());
        for (object, number) in objects.zip(1..) {
            table += &format!("{:010} 00000 n \n", file.len());
            file += &format!("{number} 0 obj\n{object}\nendobj\n");
        }
        let trailer = format!("trailer\n<< /Size {size} /Root 1 0 R {trailer} >>");
        format!("{file}{table}{trailer}\nstartxref\n{}\n%%EOF\n", file.len())
    }

    /// Returns the text that is read, without the page's heading.
    #[track_caller]
    pub fn text(&self) -> String {
        document("a.pdf", self.bytes()).text.replacen("[Page 1]\n", "", 1)
    }

    #[track_caller]
    fn unread(&self) -> Vec<String> {
        document("a.pdf", self.bytes()).unread
    }
}

/// Returns the instructions that draw each text at its position, in 10-point Helvetica.
pub(super) fn show(texts: &[(i32, i32, &str)]) -> String {
    texts.iter().map(|(x, y, text)| format!("BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n")).collect()
}

const RENT: &str = "BT /F 10 Tf 50 700 Td (Rent) Tj ET";

#[test]
fn words_cells_and_fields_are_read_as_they_are_shown() {
    for (name, parts) in [
        ("widths-range.pdf", &["[Page 1]\nRent is 1450"][..]),
        ("cjk.pdf", &["预算为五万元。"]),
        ("form.pdf", &["Monthly rent:", "1450 EUR"]),
    ] {
        let read = document(name, data(name));
        assert_has(&read.text, parts);
        assert_eq!(read.unread, [""; 0]);
    }
    let cells = document("cells.pdf", data("cells.pdf")).text;
    let words: Vec<&str> = cells.split([' ', '|', '\n']).collect();
    assert!(words.contains(&"12") && words.contains(&"40"), "{cells}");
}

#[test]
fn a_scanned_page_becomes_an_image_with_a_note() {
    let read = document("halfscan.pdf", data("halfscan.pdf"));
    assert_eq!(read.images.iter().map(|image| &*image.label).collect::<Vec<_>>(), ["page 2"]);
    assert_has(&read.unread.concat(), &["Page 2", "scanned"]);
}

#[test]
fn a_truncated_file_is_refused() {
    assert_has(&refusal("a.pdf", "%PDF-1.4 torn"), &["a.pdf is a PDF that is damaged"]);
}

#[test]
fn a_file_that_needs_a_password_is_refused() {
    let hash = "00".repeat(32);
    let encryption = format!("<< /Filter /Standard /V 1 /R 2 /P -4 /O <{hash}> /U <{hash}> >>");
    let trailer = "/Encrypt 5 0 R /ID [(a) (a)]";
    let file = TestPdf { drawing: RENT, trailer, objects: &[&encryption], ..TestPdf::default() };
    assert_has(&refusal("a.pdf", file.bytes()), &["is protected by a password"]);
}

#[test]
fn a_file_whose_only_page_cannot_be_unpacked_is_refused() {
    let file =
        TestPdf { drawing: "not hex", stream: "/Filter /ASCIIHexDecode", ..TestPdf::default() };
    assert_has(&refusal("a.pdf", file.bytes()), &["is a PDF that is damaged"]);
}

#[test]
fn a_readable_file_that_has_lost_its_end_is_named() {
    let file = TestPdf { drawing: RENT, ..TestPdf::default() }.bytes();
    let read = document("a.pdf", &file[..file.find("startxref").unwrap()]);
    assert_eq!(read.unread, ["The file is cut short, so parts of it may be missing."]);
}

#[test]
fn a_page_that_lacks_part_of_its_drawing_is_named() {
    let file = TestPdf { drawing: RENT, ..TestPdf::default() }.bytes();
    let read = document("a.pdf", file.replace("/Contents 4 0 R", "/Contents [4 0 R 9 0 R]"));
    assert_eq!(read.unread, ["Page 1 could not be read, because the file is damaged there."]);
}

#[test]
fn a_page_that_is_missing_from_the_file_is_named() {
    let file = TestPdf { drawing: RENT, ..TestPdf::default() }.bytes();
    let read = document("a.pdf", file.replace("[3 0 R] /Count 1", "[3 0 R 9 0 R] /Count 2"));
    assert_eq!(read.unread, ["1 damaged page was not read."]);
}

#[test]
fn a_font_that_does_not_name_its_letters_is_named() {
    let drawing = "BT /U 10 Tf 50 700 Td <010101020103> Tj ET";
    let unread = TestPdf { drawing, ..TestPdf::default() }.unread();
    assert_eq!(unread, ["Page 1 could be read only in part: a font does not name its letters."]);
}

#[test]
fn text_beyond_the_edge_of_the_page_is_named() {
    let drawing = &show(&[(50, 700, "Rent"), (900, 700, "Draft")]);
    let unread = TestPdf { drawing, ..TestPdf::default() }.unread();
    assert_eq!(unread, ["Page 1 had text beyond the page's edge that was not read."]);
}

#[test]
fn a_hidden_layer_is_named() {
    let catalog = "/OCProperties << /OCGs [5 0 R] /D << /OFF [5 0 R] >> >>";
    let objects = &["<< /Type /OCG /Name (Notes) >>"];
    let unread = TestPdf { drawing: RENT, catalog, objects, ..TestPdf::default() }.unread();
    assert_eq!(unread, ["1 hidden layer was not read."]);
}

#[test]
fn attached_files_are_named() {
    let catalog = "/Names << /EmbeddedFiles << /Kids [<< /Names [(a) << >> (b) << >>] >>] >> >>";
    let unread = TestPdf { drawing: RENT, catalog, ..TestPdf::default() }.unread();
    assert_eq!(unread, ["2 attached files were not read."]);
}

#[test]
fn a_comment_follows_the_page_with_its_author() {
    let page = r"/Annots [<< /Subtype /Text /T <FEFF005A006F00EB> /Contents (Only 9 \240) >>]";
    let text = TestPdf { drawing: RENT, page, ..TestPdf::default() }.text();
    assert_eq!(text, "Rent\n[Comment by Zoë: Only 9 €]");
}

#[test]
fn a_strike_out_annotation_marks_its_text() {
    let page = "/Annots [<< /Subtype /StrikeOut /QuadPoints [50 709 72 709 50 698 72 698] >>]";
    assert_eq!(TestPdf { drawing: RENT, page, ..TestPdf::default() }.text(), "[struck out: Rent]");
}

#[test]
fn a_form_field_is_shown_beside_its_label() {
    assert_has(&document("form.pdf", data("form.pdf")).text, &["Monthly rent: 1450 EUR\n"]);
}

#[test]
fn a_form_field_that_the_viewer_must_draw_is_shown_beside_its_label() {
    let drawing = &show(&[(50, 700, "Rent:"), (50, 686, "Deposit:")]);
    let page = "/Annots [<< /Subtype /Widget /FT /Tx /T (f1) /V (900) /Rect [120 697 200 709] >>]";
    let text = TestPdf { drawing, page, ..TestPdf::default() }.text();
    assert_eq!(text, "Rent: 900\nDeposit:\n[Form field f1: 900]");
}

#[test]
fn a_password_field_is_left_out() {
    let page = "/Annots [<< /Subtype /Widget /FT /Tx /Ff 8192 /V (secret) /Rect [0 0 9 9] >>]";
    assert_eq!(TestPdf { drawing: RENT, page, ..TestPdf::default() }.text(), "Rent");
}

/// Returns the width and the grey values of the only image that is read from a file.
fn only_scan(file: &TestPdf) -> (u32, Vec<u8>) {
    let images = document("a.pdf", file.bytes()).images;
    assert_eq!(images.len(), 1);
    let bytes = BASE64_STANDARD.decode(&images[0].base64).unwrap();
    let scan = image::load_from_memory(&bytes).unwrap().into_luma8();
    (scan.width(), scan.into_raw())
}

#[test]
fn a_scan_on_a_rotated_page_is_turned_upright() {
    // The picture is black on the left, which becomes the top when the page is turned clockwise.
    let drawing = "600 0 0 300 0 0 cm BI /W 2 /H 1 /BPC 8 /CS /G /F /AHx ID 00FF> EI";
    let file = TestPdf { drawing, page: "/Rotate 90", ..TestPdf::default() };
    assert_eq!(only_scan(&file), (1, vec![0, 255]));
}

#[test]
fn the_layers_of_a_scan_become_one_image() {
    let drawing = "600 0 0 300 0 0 cm BI /W 2 /H 1 /BPC 8 /CS /G /F /AHx ID 8080> EI \
                   BI /W 2 /H 1 /IM true /F /AHx ID 80> EI";
    assert_eq!(only_scan(&TestPdf { drawing, ..TestPdf::default() }), (2, vec![128, 0]));
}
