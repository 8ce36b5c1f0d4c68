// Phones hide their scroll bars, so a table that is cut off says so.
for (const table of document.querySelectorAll(".scroll")) {
  new ResizeObserver(() => (table.previousElementSibling.hidden = table.scrollWidth <= table.clientWidth + 1)).observe(table);
}

// The nth circle of every map in a section is the nth photo of its viewer.
for (const viewer of document.querySelectorAll(".viewer")) {
  const maps = [...viewer.closest("section").querySelectorAll(".points")];
  const count = viewer.children.length;
  let chosen = 0;

  const choose = (number) => {
    viewer.children[chosen].hidden = true;
    viewer.children[number].hidden = false;
    for (const map of maps) {
      map.children[chosen].classList.remove("chosen");
      map.children[number].classList.add("chosen");
    }
    chosen = number;
  };

  for (const map of maps) {
    // The nearest point, since points overlap and fingers are wide.
    map.addEventListener("click", (click) => {
      const distances = [...map.children].map((circle) => {
        const box = circle.getBoundingClientRect();
        return Math.hypot(box.x + box.width / 2 - click.clientX, box.y + box.height / 2 - click.clientY);
      });
      choose(distances.indexOf(Math.min(...distances)));
    });
    map.addEventListener("keydown", (key) => {
      const step = { ArrowRight: 1, ArrowLeft: count - 1 }[key.key];
      if (step) choose((chosen + step) % count);
    });
  }
  choose(0);
}
