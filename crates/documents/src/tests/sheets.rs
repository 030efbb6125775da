use super::{assert_has, data, document, text_of, zip};
use crate::{first_sheet, number_format::NumberFormatter};

#[test]
fn formatting_within_a_cell_is_kept() {
    let rows = "| Price | [struck out: 900]750 EUR |\n| Cells | 10^6 per ml |";
    assert_has(&text_of("part-of-a-cell.xlsx"), &[rows]);
}

#[test]
fn formatting_within_a_cell_is_kept_in_xls() {
    assert_has(&text_of("formatting.xls"), &["[struck out: 900]750 EUR", "10^6", "5 µg"]);
}

#[test]
fn symbol_fonts_are_converted_in_cells() {
    assert_has(&text_of("symbol-fonts.xlsx"), &["| 5 µg | ✓ |"]);
}

#[test]
fn a_zero_that_awaits_calculation_is_shown_as_its_formula() {
    let workbook = document("a.xlsx", data("zero-for-a-formula.xlsx"));
    assert_has(&workbook.text, &["| Total | =SUM(B1:B2) |"]);
    assert_has(&workbook.unread.concat(), &["no result for 1 cell"]);
}

#[test]
fn hidden_rows_and_columns_are_marked() {
    assert_has(
        &text_of("hidden-rows.xlsx"),
        &["| [hidden column] Our cost |", "| [hidden row] Old desk | 900 |", "| Total | 500 |"],
    );
}

#[test]
fn hidden_rows_and_columns_are_marked_in_xls() {
    let marked = ["| Item | Price | [hidden column] Our cost |", "| [hidden row] Old desk |"];
    assert_has(&text_of("formatting.xls"), &marked);
}

#[test]
fn hidden_rows_and_columns_are_marked_in_ods() {
    let cells = "<table-cell><p>A</p></table-cell><table-cell><p>B</p></table-cell>";
    let content = format!(
        r#"<document-content><body><spreadsheet><table>
        <table-column/><table-column visibility="collapse"/>
        <table-row>{cells}</table-row><table-row visibility="filter">{cells}</table-row>
        </table></spreadsheet></body></document-content>"#
    );
    let media_type = "application/vnd.oasis.opendocument.spreadsheet";
    let text = document("a.ods", zip(&[("mimetype", media_type), ("content.xml", &content)])).text;
    assert_has(&text, &["| A | [hidden column] B |\n| [hidden row] A | B |"]);
}

#[test]
fn the_grid_of_a_sheet_has_no_marks_for_hidden_rows() {
    let grid = first_sheet(&data("hidden-rows.xlsx")).unwrap().unwrap();
    assert_eq!(grid[2], ["Old desk", "900", "600"]);
}

#[test]
fn cells_are_read_as_they_are_displayed() {
    assert_has(&text_of("cell-display.xlsx"), &["| 1,235k |\n| 2026-01-09 |\n| one <br> two |"]);
}

#[test]
fn numbers_follow_their_format_codes() {
    for (number, code, shown) in [
        (-1_999_999.0, "0,,\" M\"", "-2 M"),
        (1.005, "0.00", "1.01"),
        (1_234_567.0, "#,##0", "1,234,567"),
        (1.0, "[=1]\"Yes\";0", "Yes"),
        (12_345.0, "0.0E+00", "1.2E+04"),
        (46_031.0, "[$-404]e/m/d", "2026-01-09"),
        (46_031.0, "d \"de\" mmmm", "9 de January"),
        (5.0, ";;;", "[hidden: 5]"),
    ] {
        assert_eq!(NumberFormatter::default().display(number, code), shown, "{code}");
    }
}

#[test]
fn backslashes_in_the_names_of_parts_are_accepted() {
    assert_has(&text_of("backslashes.xlsx"), &["| Rent | 1200 |"]);
}
