// The goal, the segment and the measure choose one view. They live in the address, so a reload keeps them.

const main = document.querySelector("main");
const views = [...document.querySelectorAll("script[data-measure]")];
const [openingView] = views;
const openingHtml = main.innerHTML;
const CHOICES = ["goal", "segment", "measure"];
let shownView;

const viewOf = (choice) => views.find((view) => CHOICES.every((name) => view.dataset[name] === choice[name]));

// A goal may have no revenue, or lack a segment. The nearest view stands in then.
function chosenView() {
  const asked = { ...openingView.dataset, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  const { segment, measure } = openingView.dataset;
  const nearest = [{}, { measure }, { segment }, { segment, measure }].map((it) => viewOf({ ...asked, ...it }));
  return nearest.find(Boolean) ?? openingView;
}

async function unpacked(view) {
  if (!view.textContent) return openingHtml;
  const bytes = Uint8Array.from(atob(view.textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function showChosenView() {
  const view = chosenView();
  main.ariaBusy = true;
  const html = await unpacked(view);
  if (view !== chosenView()) return;
  const reading = shownView && [...main.children].find((section) => section.getBoundingClientRect().bottom > 120);
  const top = reading?.getBoundingClientRect().top;
  if (view !== shownView) {
    if (shownView || view.textContent) main.innerHTML = html;
    main.querySelectorAll("figure:has(table)").forEach((figure) => enliven(figure, view.dataset.measure));
    main.querySelectorAll(".legend button").forEach(togglesItsSeries);
    main.querySelectorAll(".slider input").forEach(picksTheWindow);
    document.querySelector(".links").replaceChildren(...[...main.children].map(linkTo));
  }
  const same = reading && document.getElementById(reading.id);
  if (same) scrollBy(0, same.getBoundingClientRect().top - top);
  shownView = view;
  setSwitches(view.dataset);
  main.ariaBusy = false;
}

function linkTo(section) {
  const link = Object.assign(document.createElement("a"), { href: `#${section.id}`, textContent: section.dataset.link });
  link.addEventListener("click", (event) => {
    event.preventDefault();
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  });
  return link;
}

function setSwitches(shown) {
  for (const select of document.querySelectorAll(".switches select")) select.value = shown[select.name];
  for (const option of document.querySelectorAll("[name=segment] option[value]")) {
    option.disabled = !viewOf({ ...shown, segment: option.value, measure: openingView.dataset.measure });
  }
  for (const button of document.querySelectorAll(".measures button")) {
    button.ariaPressed = button.value === shown.measure;
    button.disabled = !viewOf({ ...shown, measure: button.value });
  }
}

function choose({ target }) {
  const asked = new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
  if (asked.get(target.name) === target.value) return;
  asked.set(target.name, target.value);
  main.ariaBusy = true;
  location.hash = asked;
}

for (const select of document.querySelectorAll(".switches select")) select.addEventListener("change", choose);
for (const button of document.querySelectorAll(".measures button")) button.addEventListener("click", choose);
addEventListener("hashchange", showChosenView);
showChosenView();
