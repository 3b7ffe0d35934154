use serde_json::json;

use crate::browser::ask;
use crate::runs::{AWKWARD_NAMES, FORMAT_1, awkward, random_graph, read_text, recorded, workers};

#[test]
fn the_tables_hold_the_figures_of_the_run() {
    let script = r##"
        const tables = ["names", "workers", "path", "transfers", "memories"];
        return Object.fromEntries([["figures", texts("#figures dd")], ...tables.map((id) => [id, cells(id)])]);
    "##;
    assert_eq!(
        ask(&read_text(FORMAT_1).unwrap(), script),
        json!({
            "figures": ["10.0 ms", "5", "1", "1", "47.5%", "8.00 ms", "2.00 MiB"],
            "names": [
                ["update", "1", "5.00 ms", "5.00 ms", "5.00 ms", "52.6%"],
                ["solve", "2", "1.50 ms", "2.00 ms", "3.00 ms", "31.6%"],
                ["factor", "1", "1.00 ms", "1.00 ms", "1.00 ms", "10.5%"],
                ["check", "1", "500 µs", "500 µs", "500 µs", "5.3%"],
            ],
            "workers": [
                ["cpu 0", "4", "4.50 ms", "5.50 ms", "55.0%"],
                ["gpu", "1", "5.00 ms", "5.00 ms", "50.0%"],
            ],
            "path": [
                ["factor", "#0", "cpu 0", "0.00 ms", "–", "1.00 ms"],
                ["update", "#2", "gpu", "2.00 ms", "1.00 ms", "5.00 ms"],
                ["solve", "#3", "cpu 0", "8.00 ms", "1.00 ms", "2.00 ms"],
            ],
            "transfers": [["to gpu", "1", "2.00 MiB", "1.00 ms", "2.10 GB/s"]],
            "memories": [["gpu", "2.00 MiB"]],
        })
    );
}

#[test]
fn the_chart_draws_spans_and_answers_the_mouse() {
    let script = r##"
        const { theme } = chart;
        const colourOf = (name) => theme.ofName[trace.names.indexOf(name)];
        const drawn = [
            colourAt(spot("gpu", 4.5)) === colourOf("update"),
            colourAt(spot("gpu", 8.5)) === theme.lane,
            colourAt(spot("cpu 0", 1.8)) === colourOf("solve"),
        ];
        select("#isolate-path").click();
        drawn.push(colourAt(spot("cpu 0", 1.8)) === theme.dimmed, colourAt(spot("cpu 0", 9.5)) === colourOf("solve"));
        select("#isolate-path").click();
        select("#names tbody tr").click();
        drawn.push(colourAt(spot("cpu 0", 9.5)) === theme.dimmed, colourAt(spot("gpu", 4.5)) === colourOf("update"));

        const memory = [chart.xOf(4e6), chart.rows.at(-1).top + 5];
        const tooltips = [spot("cpu 0", 2.2), spot("to gpu", 1.5), spot("gpu", 9), memory].map(hover);

        const views = [
            () => drag(spot("gpu", 6), spot("gpu", 2), { shiftKey: true }),
            () => drag(spot("gpu", 4), spot("gpu", 3)),
            () => select("#zoom-in").click(),
            () => send(WheelEvent, "wheel", spot("gpu", 4), { ctrlKey: true, deltaY: 40 }),
            () => send(KeyboardEvent, "keydown", [0, 0], { key: "0" }),
            () => drag(spot("gpu", 1), spot("gpu", 9)),
            () => select("#path tbody tr").click(),
        ].map((act) => (act(), view()));
        return { drawn, tooltips, views };
    "##;
    assert_eq!(
        ask(&read_text(FORMAT_1).unwrap(), script),
        json!({
            "drawn": vec![true; 7],
            "tooltips": [
                ["check", "#4", "cpu 0", "2.000 ms", "500 µs", "failed"],
                ["upload", "to gpu", "1.000 ms", "1.00 ms", "2.00 MiB", "2.10 GB/s"],
                null,
                ["gpu", "4.000 ms", "2.00 MiB", "2.00 MiB"],
            ],
            "views": [[20, 60], [30, 70], [40, 60], [40, 70], [0, 100], [0, 100], [0, 80]],
        })
    );
}

#[test]
fn names_stay_text_in_the_page() {
    let script = r##"
        const first = (id) => cells(id).map((row) => row[0]);
        const tooltips = trace.workers.map(({ name }, index) => hover(spot(name, 0.01 * index + 0.005))[0]);
        return {
            names: [...["names", "workers", "path", "memories"].map(first), tooltips],
            title: document.title,
            elements: [document.images.length, document.scripts.length],
            requests: performance.getEntriesByType("resource").length,
        };
    "##;
    assert_eq!(
        ask(&awkward(), script),
        json!({"names": vec![AWKWARD_NAMES; 5], "title": "Quadriga trace", "elements": [0, 4], "requests": 0})
    );
}

#[test]
fn a_run_without_tasks_has_a_page() {
    let script = r##"return [texts("#figures dd"), texts("#path-summary"), cells("workers")];"##;
    assert_eq!(
        ask(&recorded(workers(1), |_, _| {}), script),
        json!([
            ["0 ns", "0", "0.0%", "0 ns"],
            ["No task ran."],
            [["cpu 0", "0", "0 ns", "0 ns", "0.0%"]]
        ])
    );
}

#[test]
fn the_lanes_of_several_processes_are_told_apart() {
    let second = r#",
        {"ph":"M","pid":2,"name":"process_name","args":{"name":"rank 1"}},
        {"ph":"M","pid":2,"tid":2,"name":"thread_name","args":{"name":"cpu 0","kind":"worker"}},
        {"ph":"X","pid":2,"tid":2,"ts":4000,"dur":9000,"name":"store","args":{"id":5}}]}"#;
    let trace = read_text(FORMAT_1.replace("Quadriga", "rank 0").replace("\n]}", second)).unwrap();
    assert_eq!(
        ask(&trace, r#"return cells("path").map((row) => `${row[1]} ${row[2]}`);"#),
        json!(["#0 rank 0: cpu 0", "#1 rank 0: cpu 0", "#4 rank 0: cpu 0", "#5 rank 1: cpu 0"])
    );
}

/// The limits are far above the times in docs/reference/traces.md, so that a busy machine passes and work
/// that grows faster than the trace does not.
#[test]
fn a_hundred_thousand_tasks_load_and_redraw_quickly() {
    let script = r##"
        const load = performance.now();
        const redraws = [1, 10, 100, 1000].map((zoom) => {
            chart.show(0, trace.duration / zoom);
            const times = Array.from({ length: 9 }, () => {
                const start = performance.now();
                chart.pan(10);
                colourAt([0, 0]);
                return performance.now() - start;
            });
            return Math.round(times.sort((a, b) => a - b)[4]);
        });
        const scroller = select("#path").parentElement;
        const listed = [cells("path").length];
        scroller.scrollTop = scroller.scrollHeight;
        scroller.dispatchEvent(new Event("scroll"));
        listed.push(cells("path").length);
        return { load: Math.round(load), redraws, listed, tasks: texts("#figures dd")[1] };
    "##;
    let measured = ask(&random_graph(100_000), script);
    println!("in milliseconds: {measured}");
    assert_eq!(measured["tasks"], "100,000");
    assert_eq!(measured["listed"], json!([100, 200]));
    assert!(measured["load"].as_u64().unwrap() < 20_000);
    assert!(
        measured["redraws"].as_array().unwrap().iter().all(|time| time.as_u64().unwrap() < 1000)
    );
}
