"use strict";
// The appendix is folded on screen. It opens for a link that leads into it, and for paper.
addEventListener("click", ({ target }) => {
  const link = target.closest('a[href^="#"]');
  if (link) document.querySelector(link.hash).closest("details")?.setAttribute("open", "");
});
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("#appendix > details:not([open])");
  for (const part of folded) part.open = true;
  addEventListener("afterprint", () => folded.forEach((part) => { part.open = false; }), { once: true });
});
