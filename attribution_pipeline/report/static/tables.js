"use strict";
// Search, sort and expand. Only the rows that are shown are in the document, so long tables stay quick.

const FIRST_ROWS = 15;
const tableStates = new Map();
const alphabet = new Intl.Collator(undefined, { numeric: true });

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const nameOf = (row) => [...row.cells[0].querySelectorAll("bdi")].map((it) => it.title || it.textContent).join(" > ");
const textOf = (cell) => [...cell.childNodes].find((node) => node.nodeType === Node.TEXT_NODE)?.data.trim() ?? "";

function enliven(figure, measure) {
  const body = figure.querySelector("tbody");
  const headings = [...figure.querySelectorAll("thead th")];
  const titles = headings.map((heading) => heading.textContent);
  const tools = figure.querySelector(".tools");
  // What the reader did to a table outlasts a switch, under which its headings name another measure.
  const columns = titles.map((title) => title.toLowerCase().replace(measure, ""));
  if (!tableStates.has(figure.id)) tableStates.set(figure.id, { search: "", open: new Set() });
  const state = tableStates.get(figure.id);

  const parents = [];
  for (const row of [...body.rows]) {
    const name = nameOf(row);
    const item = { row, name, text: folded(name), children: [], isPinned: row.classList.contains("pinned") };
    (row.classList.contains("child") ? parents.at(-1).children : parents).push(item);
  }

  function sorted(items) {
    const column = columns.indexOf(state.column);
    if (column < 0) return items;
    const inWords = headings[column].classList.contains("words");
    const keyed = items.map((item) => ({ item, key: column ? textOf(item.row.cells[column]) : item.name }));
    const number = (text) => parseFloat(text.replace("<0.1", "0.01").replaceAll(",", "")) || 0;
    const compare = inWords ? alphabet.compare : (a, b) => number(a) - number(b);
    const sign = state.ascends ? 1 : -1;
    keyed.sort((a, b) => a.item.isPinned - b.item.isPinned || !a.key - !b.key || sign * compare(a.key, b.key));
    return keyed.map(({ item }) => item);
  }

  function show() {
    const words = folded(state.search).split(/\s+/).filter(Boolean);
    const matches = (text) => words.every((word) => text.includes(word));
    const limit = tools && !state.all ? FIRST_ROWS : Infinity;
    const shown = [];
    let [found, parentsShown] = [0, 0];
    for (const parent of sorted(parents)) {
      const isMatch = matches(parent.text);
      const children = parent.children.filter((child) => matches(`${parent.text} ${child.text}`));
      if (!isMatch && !children.length) continue;
      const isOpen = isMatch === state.open.has(parent.name);
      parent.row.querySelector("button")?.setAttribute("aria-expanded", isOpen);
      found += 1 + isOpen * children.length;
      if (!parent.isPinned && parentsShown++ >= limit) continue;
      shown.push(parent, ...(isOpen ? sorted(children).slice(0, limit) : []));
    }
    body.replaceChildren(...shown.map(({ row }) => labelled(row)));
    headings.forEach((heading, place) => {
      heading.ariaSort = columns[place] === state.column ? (state.ascends ? "ascending" : "descending") : null;
    });
    if (!tools) return;
    const some = shown.length < found ? `${shown.length} of ${found.toLocaleString("en")} rows` : "";
    tools.querySelector("[role=status]").textContent = found ? some : "Nothing matches";
    Object.assign(tools.querySelector(".all"), {
      hidden: !some && !state.all,
      textContent: state.all ? "Show fewer" : "Show all",
    });
    figure.dataset.shown = [some, words.length && `matching “${state.search}”`].filter(Boolean).join(", ");
  }

  // On a phone a row is a card, in which each figure has its heading.
  function labelled(row) {
    row.hidden = false;
    [...row.cells].forEach((cell, place) => {
      cell.dataset.heading = titles[place];
      cell.classList.toggle("words", headings[place].classList.contains("words"));
      cell.classList.toggle("empty", !cell.textContent.trim());
    });
    return row;
  }

  const change = (changes) => Object.assign(state, changes) && show();
  for (const { row, name, children } of parents.filter((parent) => parent.children.length)) {
    const button = Object.assign(document.createElement("button"), { type: "button", className: "expand" });
    button.textContent = `${children.length.toLocaleString("en")} campaign${children.length > 1 ? "s" : ""}`;
    button.addEventListener("click", () => {
      state.open.delete(name) || state.open.add(name);
      show();
      button.focus();
    });
    row.cells[0].append(button);
  }
  // Not a button element, which Chromium leaves blank where it repeats the headings on later sheets of paper.
  headings.forEach((heading, place) => {
    const ascendsFirst = heading.classList.contains("words");
    const sort = () => change({ ascends: heading.ariaSort ? !state.ascends : ascendsFirst, column: columns[place] });
    Object.assign(heading.firstChild, { tabIndex: 0, role: "button" });
    heading.addEventListener("click", sort);
    heading.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      sort();
    });
  });
  if (tools) {
    const search = Object.assign(tools.querySelector("input"), { value: state.search });
    search.addEventListener("input", () => change({ search: search.value, open: new Set() }));
    tools.querySelector(".all").addEventListener("click", () => change({ all: !state.all }));
  } else {
    state.search = "";
  }
  show();
}
