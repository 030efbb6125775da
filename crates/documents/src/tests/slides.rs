use super::{assert_has, document, text_of, zip};

fn relationship(kind: &str, target: &str) -> String {
    format!(
        r#"<Relationships><Relationship Id="1" Type="/{kind}" Target="{target}"/></Relationships>"#
    )
}

/// Reads a presentation of one slide, which is related to one other part of the given kind.
fn slide_with(shapes: &str, kind: &str, part: &str) -> String {
    let file = zip(&[
        ("ppt/presentation.xml", r#"<presentation><sldId r:id="1"/></presentation>"#),
        ("ppt/_rels/presentation.xml.rels", &relationship("slide", "slide.xml")),
        ("ppt/slide.xml", &format!("<sld><cSld><spTree>{shapes}</spTree></cSld></sld>")),
        ("ppt/_rels/slide.xml.rels", &relationship(kind, "other.xml")),
        ("ppt/other.xml", part),
    ]);
    document("a.pptx", file).text.replace("[Slide 1]\n", "")
}

fn slide(shapes: &[String]) -> String {
    slide_with(&shapes.concat(), "slideLayout", "")
}

fn position([x, y, width, height]: [u32; 4]) -> String {
    format!(r#"<off x="{x}" y="{y}"/><ext cx="{width}" cy="{height}"/>"#)
}

fn shape(properties: &str, text: &str) -> String {
    let paragraphs: Vec<_> =
        text.lines().map(|line| format!("<p><r><t>{line}</t></r></p>")).collect();
    format!("<sp>{properties}<txBody>{}</txBody></sp>", paragraphs.concat())
}

fn text_box(bounds: [u32; 4], text: &str) -> String {
    shape(&format!("<spPr><xfrm>{}</xfrm></spPr>", position(bounds)), text)
}

fn placeholder(attributes: &str) -> String {
    format!("<nvSpPr><nvPr><ph {attributes}/></nvPr></nvSpPr>")
}

#[test]
fn each_price_stays_under_its_plan() {
    let rows = "| Basic | Premium |\n| 20 EUR a month | 90 EUR a month |";
    assert_has(&text_of("slide-order.pptx"), &[rows]);
}

#[test]
fn a_heading_and_a_footnote_stay_outside_the_columns() {
    let text = slide(&[
        text_box([0, 90, 100, 10], "Before tax"),
        text_box([60, 40, 40, 10], "20"),
        text_box([0, 60, 40, 10], "Premium"),
        text_box([60, 61, 40, 10], "90"),
        text_box([0, 41, 40, 10], "Basic"),
        text_box([0, 0, 100, 10], "Plans"),
    ]);
    assert_eq!(text, "Plans\n| Basic | 20 |\n| Premium | 90 |\nBefore tax");
}

#[test]
fn a_raised_card_keeps_its_price() {
    let text = slide(&[
        text_box([60, 0, 40, 10], "Premium"),
        text_box([0, 20, 40, 10], "Basic"),
        text_box([60, 20, 40, 10], "90"),
        text_box([0, 40, 40, 10], "20"),
    ]);
    assert_eq!(text, "| | Premium |\n| Basic | 90 |\n| 20 | |");
}

#[test]
fn lists_under_headings_are_read_one_after_another() {
    let text = slide(&[
        text_box([0, 0, 40, 10], "For"),
        text_box([60, 0, 40, 10], "Against"),
        text_box([0, 20, 40, 60], "a\nb\nc"),
        text_box([60, 20, 40, 60], "x\ny\nz"),
    ]);
    assert_eq!(text, "For\na\nb\nc\nAgainst\nx\ny\nz");
}

#[test]
fn a_panel_behind_shapes_does_not_hide_their_order() {
    let text = slide(&[
        text_box([20, 60, 60, 10], "Second"),
        text_box([20, 30, 60, 10], "First"),
        text_box([0, 0, 100, 100], "Panel"),
    ]);
    assert_eq!(text, "Panel\nFirst\nSecond");
}

#[test]
fn a_group_moves_its_shapes() {
    let group = format!(
        r#"<grpSp><grpSpPr><xfrm>{}<chOff x="0" y="0"/><chExt cx="10" cy="10"/></xfrm></grpSpPr>{}</grpSp>"#,
        position([0, 80, 40, 10]),
        text_box([0, 0, 10, 10], "Second"),
    );
    assert_eq!(slide(&[group, text_box([0, 40, 40, 10], "First")]), "First\nSecond");
}

#[test]
fn placeholders_take_their_positions_from_the_layout() {
    let positioned = |index: u32, x| {
        let placeholder = placeholder(&format!("idx='{index}'"));
        format!("<sp>{placeholder}<spPr><xfrm>{}</xfrm></spPr></sp>", position([x, 0, 40, 10]))
    };
    let layout = format!("<sldLayout>{}{}</sldLayout>", positioned(1, 60), positioned(2, 0));
    let shapes = [("idx='1'", "Right"), ("idx='2'", "Left"), ("type='title'", "Title")]
        .map(|(attributes, text)| shape(&placeholder(attributes), text));
    assert_eq!(slide_with(&shapes.concat(), "slideLayout", &layout), "Title\nLeft\nRight");
}

#[test]
fn a_hidden_shape_is_marked() {
    let hidden = shape(r#"<nvSpPr><cNvPr hidden="1"/></nvSpPr>"#, "Old price");
    assert_eq!(slide(&[hidden]), "[hidden: Old price]");
}

#[test]
fn the_symbol_font_of_a_run_applies_only_to_symbols() {
    let run = "<r><rPr><sym typeface='Symbol'/></rPr><t>5 \u{f06d}g</t></r>";
    assert_eq!(slide(&[format!("<sp><txBody><p>{run}</p></txBody></sp>")]), "5 µg");
}

#[test]
fn odp_slides_follow_their_layout() {
    let frames = [("90", 12, 5), ("Basic", 1, 2), ("Premium", 12, 2), ("20", 1, 5)].map(|(text, x, y)| {
        format!(r#"<frame x="{x}cm" y="{y}cm" width="3in" height="20mm"><text-box><p>{text}</p></text-box></frame>"#)
    });
    let content = format!(
        "<document-content><body><presentation><page>{}</page></presentation></body></document-content>",
        frames.concat()
    );
    let media_type = "application/vnd.oasis.opendocument.presentation";
    let text = document("a.odp", zip(&[("mimetype", media_type), ("content.xml", &content)])).text;
    assert_eq!(text, "[Slide 1]\n| Basic | Premium |\n| 20 | 90 |");
}

#[test]
fn a_chart_follows_its_number_formats() {
    let rows = "| | 2026-01-01 | 2026-02-01 |\n| Churn | 5% | 12% |";
    assert_has(&text_of("chart-dates.pptx"), &[rows]);
}

/// Reads a chart of unformatted values, whose axis shows percentages.
fn chart_with_percent_axis(grouping: &str) -> String {
    let chart = format!(
        r#"<chartSpace><chart><plotArea><barChart><grouping val="{grouping}"/>
        <ser><val><numLit><pt idx="0"><v>0.05</v></pt><pt idx="1"><v>0.124</v></pt></numLit></val></ser>
        <axId val="1"/><axId val="2"/></barChart>
        <valAx><axId val="2"/><numFmt formatCode="0%" sourceLinked="0"/>
        <title><p><r><t>Churn</t></r></p></title></valAx></plotArea></chart></chartSpace>"#
    );
    slide_with(r#"<graphicFrame><chart r:id="1"/></graphicFrame>"#, "chart", &chart)
}

#[test]
fn the_format_of_an_axis_applies_without_losing_digits() {
    assert_has(&chart_with_percent_axis("clustered"), &["| 5% | 12% (0.124) |"]);
}

#[test]
fn an_axis_of_shares_does_not_format_the_values() {
    assert_has(&chart_with_percent_axis("percentStacked"), &["| 0.05 | 0.124 |"]);
}

#[test]
fn the_title_of_an_axis_is_kept() {
    assert_has(&chart_with_percent_axis("clustered"), &["[Axis: Churn]"]);
}

#[test]
fn an_opendocument_chart_follows_its_number_formats() {
    let chart = r#"<document-content><automatic-styles>
        <date-style name="date"/><percentage-style name="percent"/>
        <style name="x" data-style-name="date"/><style name="y" data-style-name="percent"/>
        </automatic-styles><body><chart><chart>
        <axis dimension="x" style-name="x"/><axis dimension="y" style-name="y"/><series/>
        <table-row><table-cell value="46023"/><table-cell value="0.05"/></table-row>
        </chart></chart></body></document-content>"#;
    let content = r#"<document-content><body><presentation><page>
        <frame><object href="./Chart"/></frame></page></presentation></body></document-content>"#;
    let file = zip(&[
        ("mimetype", "application/vnd.oasis.opendocument.presentation"),
        ("content.xml", content),
        ("Chart/content.xml", chart),
    ]);
    assert_has(&document("a.odp", file).text, &["| 2026-01-01 | 5% |"]);
}
