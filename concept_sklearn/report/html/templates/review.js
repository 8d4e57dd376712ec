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

Promise.all([...document.querySelectorAll("figure")].map((figure) => {
  const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
  layout.dragmode = false;  // or a swipe over a figure would zoom it, and not scroll the page
  return Plotly.newPlot(figure.querySelector(".plot"), data, layout, { displayModeBar: false });
})).then(() => { document.body.dataset.drawn = "true"; });
