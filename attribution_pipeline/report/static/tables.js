"use strict";
// Search, sort and expand. Only the rows that are shown are in the document, so long tables stay quick.

const FIRST_ROWS = 15;
const tableStates = new Map();
const alphabet = new Intl.Collator(undefined, { numeric: true });

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const nameOf = (row) => [...row.cells[0].querySelectorAll("bdi")].map((it) => it.title || it.textContent).join(" > ");
const textOf = (cell) => [...cell.childNodes].find((node) => node.nodeType === Node.TEXT_NODE)?.data.trim() ?? "";
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function buttonOf(textContent, act) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent });
  button.addEventListener("click", act);
  return button;
}

function enliven(figure, measure) {
  const body = figure.querySelector("tbody");
  const headings = [...figure.querySelectorAll("thead th")];
  const titles = headings.map((heading) => heading.textContent);
  const tools = figure.querySelector(".tools");
  // What the reader did to a table outlasts a switch, under which its headings name another measure.
  const columns = titles.map((title) => title.toLowerCase().replace(measure, ""));
  if (!tableStates.has(figure.id)) tableStates.set(figure.id, { search: "", toggled: new Set() });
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
    const found = [];
    for (const parent of sorted(parents)) {
      const isMatch = matches(parent.text);
      const children = parent.children.filter((child) => matches(`${parent.text} ${child.text}`));
      // A channel that is found through its campaigns starts open.
      const isOpen = isMatch === state.toggled.has(parent.name);
      parent.row.querySelector("button")?.setAttribute("aria-expanded", isOpen);
      if (isMatch || children.length) found.push({ ...parent, children: isOpen ? sorted(children) : [] });
    }
    const rowsOf = (items) => {
      const rows = items.slice(0, limit).flatMap(({ row, children }) => [labelled(row), ...rowsOf(children)]);
      return items.length > limit ? [...rows, moreRow(items.length - limit)] : rows;
    };
    const [channels, pinned] = [false, true].map((it) => found.filter(({ isPinned }) => isPinned === it));
    body.replaceChildren(...rowsOf(channels), ...rowsOf(pinned));
    headings.forEach((heading, place) => {
      heading.ariaSort = columns[place] === state.column ? (state.ascends ? "ascending" : "descending") : null;
    });
    if (!tools) return;
    const count = sum(found.map(({ children }) => 1 + children.length));
    tools.querySelector("[role=status]").textContent = words.length ? `${counted(count, "row")} for “${state.search}”` : "";
    tools.querySelector("button").hidden = !state.all;
  }

  function moreRow(count) {
    const row = Object.assign(document.createElement("tr"), { className: "more" });
    const button = buttonOf(`Show ${counted(count, "more row")}`, () => {
      const place = row.sectionRowIndex;
      change({ all: true });
      Object.assign(body.rows[place], { tabIndex: -1 }).focus({ preventScroll: true });
    });
    const cell = Object.assign(row.insertCell(), { colSpan: headings.length, className: "words" });
    cell.dataset.printed = `${counted(count, "more row")} not shown`;
    cell.append(button);
    return row;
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
    const button = buttonOf(counted(children.length, "campaign"), () => {
      state.toggled.delete(name) || state.toggled.add(name);
      show();
      button.focus();
    });
    button.className = "expand";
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
    search.addEventListener("input", () => change({ search: search.value, toggled: new Set() }));
    tools.querySelector("button").addEventListener("click", () => change({ all: false }));
  } else {
    state.search = "";
  }
  show();
}
