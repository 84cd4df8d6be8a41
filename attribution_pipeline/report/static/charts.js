// What a reader can do with a chart. The charts themselves are plain markup.

function togglesItsSeries(button) {
  button.addEventListener("click", () => {
    const isDrawn = button.ariaPressed !== "true";
    button.ariaPressed = isDrawn;
    for (const mark of button.closest("figure").querySelectorAll(`.track .series-${button.value}`)) {
      mark.hidden = !isDrawn;
    }
  });
}

function picksTheWindow(slider) {
  const windows = JSON.parse(slider.dataset.windows);
  const charts = [...slider.closest("figure").querySelectorAll(".trends li")];
  const cells = charts.map((chart) => JSON.parse(chart.dataset.cells));

  function show() {
    slider.ariaValueText = slider.labels[0].querySelector("output").value = windows[slider.value];
    charts.forEach((chart, place) => {
      const [text, interval, , isFlagged] = cells[place][slider.value];
      const small = Object.assign(document.createElement("small"), { textContent: interval });
      chart.querySelector(".value").replaceChildren(isFlagged ? `▲ ${text}` : text, small);
      chart.querySelector("path").setAttribute("transform", `translate(${slider.value})`);
    });
  }

  slider.addEventListener("input", show);
  for (const drawing of charts.map((chart) => chart.querySelector("svg"))) {
    drawing.addEventListener("pointermove", ({ clientX }) => {
      const { left, width } = drawing.getBoundingClientRect();
      slider.value = Math.round((slider.max * (clientX - left)) / width);
      show();
    });
  }
  show();
}
