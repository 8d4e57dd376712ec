"use strict";
const body = document.querySelector("#concepts tbody");
const line = [];
for (const row of body.rows) {
  const depth = Number(row.dataset.depth);
  line[depth] = { row, children: [], toggle: row.querySelector(".toggle") };
  if (depth) line[depth - 1].children.push(line[depth]);
}
let compare = null;

function arrange(node = line[0], visible = true) {
  node.row.hidden = !visible;
  body.append(node.row);
  const open = visible && node.toggle?.getAttribute("aria-expanded") === "true";
  for (const child of compare ? [...node.children].sort(compare) : node.children) arrange(child, open);
}

body.addEventListener("click", ({ target }) => {
  if (!target.matches(".toggle")) return;
  target.setAttribute("aria-expanded", target.getAttribute("aria-expanded") !== "true");
  arrange();
  target.focus();
});

for (const [id, open] of [["open-all", true], ["close-all", false]]) {
  document.getElementById(id).addEventListener("click", () => {
    for (const toggle of body.querySelectorAll(".toggle")) {
      toggle.setAttribute("aria-expanded", open || toggle === line[0].toggle);
    }
    arrange();
  });
}

const headings = [...document.querySelectorAll("#concepts th")];
headings.forEach((heading, column) => heading.addEventListener("click", () => {
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : column === 0;
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  compare = (...nodes) => {
    const [a, b] = nodes.map((node) => node.row.cells[column].dataset.value);
    if (a === "" || b === "") return (a === "") - (b === "");  // undefined values go last
    return (column ? a - b : a.localeCompare(b)) * (ascending ? 1 : -1);
  };
  arrange();
}));
arrange();

const figures = [...document.querySelectorAll("figure")].map((figure) => {
  const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
  layout.dragmode = false;  // or a swipe over a figure would zoom it, and not scroll the page
  return { figure, data, layout, fullWidth: layout.width, width: null };
});

// A figure narrows to the room, but not so far that it would lose labels. It then scrolls.
function draw(room) {
  return Promise.all(figures.map((each) => {
    const { figure, data, layout, fullWidth } = each;
    const width = Math.min(fullWidth, Math.max(room, layout.meta?.least_width ?? 0));
    figure.querySelector(".sideways").hidden = width <= room;
    if (width === each.width) return null;
    each.width = width;
    const fitted = { ...structuredClone(layout), width };
    return Plotly.newPlot(figure.querySelector(".plot"), data, fitted, { displayModeBar: false });
  }));
}

// A figure in the folded appendix has no width of its own to measure.
const drawForScreen = () => draw(document.querySelector("h1").clientWidth);
drawForScreen().then(() => { document.body.dataset.drawn = "true"; });

let isPrinting = false;
let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => isPrinting || drawForScreen(), 150);
});
addEventListener("beforeprint", () => {
  isPrinting = true;
  draw(Infinity);
});
addEventListener("afterprint", () => {
  isPrinting = false;
  drawForScreen();
});
