use protocol::{ConfiguredLimits, Document};

use super::{assert_has, document, text_of};
use crate::read_download;

fn page(html: &str) -> Document {
    read_download("a", Some("text/html"), html.as_bytes(), &ConfiguredLimits::default()).unwrap()
}

#[test]
fn everything_in_the_main_content_is_kept() {
    assert_has(
        &text_of("inside-the-article.html"),
        &[
            "Warning: prices double in year two.",
            "| [Vendor Alpha](https://example.com/a) | 12 |",
            "Can I cancel?\n[hidden: No. The term is 36 months.]",
        ],
    );
}

#[test]
fn labelled_icons_are_read() {
    assert_has(&text_of("ticks.html"), &["| Backups | No | Yes |"]);
}

#[test]
fn checkboxes_keep_their_state() {
    assert_has(&text_of("ticks.html"), &["- ☒ Backup made\n- ☐ Restore tested"]);
}

#[test]
fn icons_in_a_table_are_never_empty_cells() {
    let html = r#"<table><tr><td><svg><title>Soon</title></svg><td><i class="fa fa-check"></i>
        <td><svg class="lucide-x"></svg><td><i title="Extra"></i><td><svg></svg></table>"#;
    assert_eq!(page(html).text, "| Soon | ✓ | ✗ | Extra | [unlabelled icon] |");
}

#[test]
fn the_decoration_of_an_empty_checkbox_is_not_a_tick() {
    let html = r#"<ul><li><input type="checkbox"><span class="checkmark"></span>Paid</ul>"#;
    assert_eq!(page(html).text, "- ☐ Paid");
}

#[test]
fn a_table_with_a_table_in_a_cell_keeps_its_columns() {
    let rows = "| Plan | Setup | Monthly |\n| A | | 95 |\n| B | 10 | |";
    assert_has(&text_of("nested-table.html"), &[rows]);
}

#[test]
fn a_table_that_lays_out_the_page_is_not_written_as_rows() {
    let html = "<table><tr><td>Offers<td><table><tr><td>A<td>1<tr><td>B<td>2</table></table>";
    assert_eq!(page(html).text, "Offers\n| A | 1 |\n| B | 2 |");
}

#[test]
fn a_table_made_of_roles_keeps_its_columns() {
    let html = "<div role=row><div role=cell>A</div><div role=cell></div><div>9</div></div>";
    assert_eq!(page(html).text, "| A | | 9 |");
}

#[test]
fn a_template_in_a_script_does_not_make_a_page_source() {
    assert!(text_of("published-page.html").starts_with("Plans\n\nOur service keeps"));
}

#[test]
fn a_template_for_a_page_stays_source() {
    let source = r#"<html><meta name="generator" content="Site"><a href="{{url}}">Home</a></html>"#;
    assert_eq!(document("page.html", source).text, source);
}

#[test]
fn a_page_starts_with_its_title() {
    let html = "<title>\n Our\n plans </title><svg><title>Logo</title></svg><p>Two plans</p>";
    assert_eq!(page(html).text, "Our plans\n\nLogo\nTwo plans");
}

#[test]
fn links_keep_their_addresses_as_written() {
    let html = r##"See<a href="../terms?a=1&amp;b=2"> the terms</a>, <a href="#top">above</a>."##;
    assert_eq!(page(html).text, "See [the terms](../terms?a=1&b=2), above.");
}

#[test]
fn a_link_around_a_card_goes_on_its_first_line() {
    let html = r#"<a href="/pro"><h2>Pro</h2><p>90 EUR</p></a>"#;
    assert_eq!(page(html).text, "[Pro](/pro)\n90 EUR");
}

#[test]
fn furniture_is_dropped_and_named() {
    let page = page(
        r#"<header>Acme</header><nav>Home</nav><div class="cookie-banner"><button>Accept</button></div>
        <main>Plans</main><aside><a href="/a">Other posts</a></aside><footer>Imprint</footer>"#,
    );
    assert_eq!(page.text, "Plans");
    assert_has(&page.unread.concat(), &["navigation"]);
}

#[test]
fn a_notice_outside_the_main_content_is_kept() {
    let html = "<div>Prices rise in May.</div><main>Plans</main><aside>Tax is extra.</aside>";
    assert_eq!(page(html).text, "Prices rise in May.\nPlans\nTax is extra.");
}

#[test]
fn a_card_keeps_its_header_and_footer() {
    let html = "<div><header>Pro</header><footer>90 EUR</footer></div><article>Terms</article>";
    assert_eq!(page(html).text, "Pro\n90 EUR\nTerms");
}

#[test]
fn a_page_of_nothing_but_navigation_is_kept() {
    assert_eq!(page(r#"<nav><a href="a">Guide</a></nav>"#).text, "[Guide](a)");
}

#[test]
fn a_style_sheet_can_strike_out_a_price() {
    let html = "<style>p .was { color: red; text-decoration: line-through }</style>
        <p><span class=was>900</span> 750</p>";
    assert_eq!(page(html).text, "[struck out: 900] 750");
}

#[test]
fn boxes_side_by_side_do_not_run_together() {
    let html = r#"<div class="flex"><span>Plan 2</span><span>90 EUR</span></div>"#;
    assert_eq!(page(html).text, "Plan 2 90 EUR");
}

#[test]
fn a_form_shows_its_values_but_no_password() {
    let html = "<input value=Ann><input type=password value=secret>
        <select><option>Basic<option selected>Pro</select>";
    assert_eq!(page(html).text, "Ann [Options: Basic; Pro (selected)]");
}

#[test]
fn code_keeps_its_indentation() {
    assert_eq!(page("<pre>if a:\n    <b>b</b></pre>").text, "if a:\n    b");
}
