//! Tests the order of a PDF's text, and its tables, on pages that are drawn by hand.

use super::pdf::{TestPdf, show};

/// The lines of a table with three columns and three rows, which fit [`CELLS`].
const GRID: &str = "45 655 300 60 re S 45 675 300 20 re S 145 655 100 60 re S\n";
/// The cells of [`TABLE`], row by row.
const CELLS: [(i32, i32, &str); 7] = [
    (50, 700, "Item"),
    (150, 700, "Debit"),
    (250, 700, "Credit"),
    (50, 680, "Rent"),
    (150, 680, "900"),
    (50, 660, "Refund"),
    (250, 660, "40"),
];
const TABLE: &str = "| Item | Debit | Credit |\n| Rent | 900 | |\n| Refund | | 40 |";

#[track_caller]
fn text(drawing: &str) -> String {
    TestPdf { drawing, ..TestPdf::default() }.text()
}

fn cells_by_column() -> String {
    let mut cells = CELLS;
    cells.sort_by_key(|cell| cell.0);
    show(&cells)
}

#[test]
fn columns_are_read_one_after_another() {
    let drawing = show(&[
        (50, 700, "The tenant"),
        (50, 688, "shall pay"),
        (110, 700, "the rent on"),
        (110, 688, "the first day"),
        (170, 700, "of each"),
        (170, 688, "month."),
    ]);
    assert_eq!(
        text(&drawing),
        "The tenant\nshall pay\nthe rent on\nthe first day\nof each\nmonth."
    );
}

#[test]
fn a_hyphen_at_the_end_of_a_line_is_kept() {
    assert_eq!(text(&show(&[(50, 700, "out-of-"), (50, 688, "pocket")])), "out-of-\npocket");
}

#[test]
fn a_word_that_is_drawn_last_fills_its_gap() {
    let drawing = show(&[
        (50, 700, "Pets are"),
        (107, 700, "allowed"),
        (50, 688, "indoors."),
        (90, 700, "not"),
    ]);
    assert_eq!(text(&drawing), "Pets are not allowed\nindoors.");
}

#[test]
fn a_ruled_table_keeps_its_empty_cells() {
    assert_eq!(text(&(GRID.to_owned() + &show(&CELLS))), TABLE);
}

#[test]
fn a_ruled_table_that_is_drawn_by_column_is_read_by_row() {
    assert_eq!(text(&(GRID.to_owned() + &cells_by_column())), TABLE);
}

#[test]
fn a_table_without_lines_keeps_its_empty_cells() {
    assert_eq!(text(&show(&CELLS)), TABLE);
}

#[test]
fn a_table_of_numbers_without_lines_that_is_drawn_by_column_is_read_by_row() {
    assert_eq!(text(&cells_by_column()), TABLE);
}

#[test]
fn a_rotated_table_is_read_like_an_upright_one() {
    for rotation in ["0 1 -1 0 800 0", "-1 0 0 -1 600 800", "0 -1 1 0 -400 800"] {
        for lines in [GRID, ""] {
            assert_eq!(text(&format!("{rotation} cm {lines}{}", show(&CELLS))), TABLE);
        }
    }
}

#[test]
fn a_table_stays_between_its_paragraphs() {
    let drawing =
        show(&[(50, 740, "Before")]) + GRID + &show(&CELLS) + &show(&[(50, 600, "After")]);
    assert_eq!(text(&drawing), format!("Before\n{TABLE}\n\nAfter"));
}

#[test]
fn rows_of_words_with_no_lines_between_them_stay_apart() {
    let lines = "45 635 300 80 re S 45 695 m 345 695 l S 145 635 100 80 re S\n";
    let rows =
        [["Room", "Heat", "Light"], ["Hall", "yes", ""], ["Den", "", "no"], ["Loft", "no", "yes"]];
    let mut drawing = lines.to_owned();
    for (row, y) in rows.iter().zip([700, 680, 660, 640]) {
        drawing += &show(&[(50, y, row[0]), (150, y, row[1]), (250, y, row[2])]);
    }
    assert_eq!(text(&drawing), rows.map(crate::markup::row).concat().trim_end());
}

#[test]
fn a_merged_cell_is_marked() {
    let lines = "45 675 200 40 re S 45 675 100 20 re S 145 675 100 20 re S\n";
    let cells = show(&[(50, 700, "Costs"), (50, 680, "Rent"), (150, 680, "900")]);
    assert_eq!(text(&(lines.to_owned() + &cells)), "| Costs | [merged left] |\n| Rent | 900 |");
}

#[test]
fn text_in_a_vertical_font_is_read_column_by_column() {
    let drawing = "BT /V 10 Tf 300 700 Td <5BB68CC3306F> Tj -15 0 Td <4E944E075186> Tj ET";
    assert_eq!(text(drawing), "家賃は\n五万円");
}

#[test]
fn characters_that_are_stacked_one_by_one_are_read_as_vertical_text() {
    let drawing = "BT /H 10 Tf 10 TL 300 700 Td <5BB6> ' <8CC3> ' -15 20 Td <4E94> ' <4E07> ' ET";
    assert_eq!(text(drawing), "家賃\n五万");
}

#[test]
fn struck_out_text_is_marked() {
    let drawing = show(&[(50, 700, "900750 EUR")]) + "50 703 m 66.7 703 l S";
    assert_eq!(text(&drawing), "[struck out: 900]750 EUR");
}

#[test]
fn underlined_text_is_not_marked() {
    assert_eq!(text(&(show(&[(50, 700, "900")]) + "50 699 m 66.7 699 l S")), "900");
}

#[test]
fn superscript_digits_are_marked() {
    assert_eq!(text("BT /F 10 Tf 50 700 Td (10) Tj /F 7 Tf 4 Ts (12) Tj ET"), "10^12");
}

#[test]
fn text_that_is_drawn_twice_to_look_bold_is_read_once() {
    let once = show(&[(50, 700, "Total")]);
    assert_eq!(text(&format!("{once}1 0 0 1 0.3 0 cm {once}")), "Total");
}

#[test]
fn a_spaced_out_heading_stays_in_words() {
    assert_eq!(text("BT /F 10 Tf 3 Tc 50 700 Td (LEASE TERMS) Tj ET"), "LEASE TERMS");
}

#[test]
fn a_gap_with_no_space_character_separates_words() {
    assert_eq!(text("BT /F 10 Tf 50 700 Td [(Re) 20 (nt) -250 (due)] TJ ET"), "Rent due");
}

#[test]
fn an_accent_that_is_drawn_separately_joins_its_letter() {
    assert_eq!(text(r"BT /F 10 Tf 50 700 Td [(caf) -100 (\264) 433 (e)] TJ ET"), "café");
}

#[test]
fn the_text_that_a_file_gives_for_its_glyphs_replaces_them() {
    let drawing =
        "BT /F 10 Tf 50 700 Td (o) Tj /Span << /ActualText (ffi) >> BDC (#) Tj EMC (ce) Tj ET";
    assert_eq!(text(drawing), "office");
}
