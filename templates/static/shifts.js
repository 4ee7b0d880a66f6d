// Orders the list by one shift of the week, and shows what that shift is worth in place of the period's figures.
(() => {
  const picker = document.getElementById("shift");
  if (!picker) return;
  const data = document.getElementById("shift-data"), weeks = JSON.parse(data.textContent);
  const table = data.nextElementSibling, body = table.tBodies[0], rows = [...body.rows];
  const heading = Object.assign(document.createElement("th"), { scope: "col", textContent: data.dataset.heading });
  const cells = new Map(rows.map(row => [row, document.createElement("td")]));
  const caption = document.createElement("caption");
  const rounded = value => value.toLocaleString("en", { maximumSignificantDigits: 2 });
  // An expected 0.004 tells a reader less than "1 in 250".
  const chance = expected => {
    const any = 1 - Math.exp(-expected);
    return any > 0.2 ? `${Math.round(100 * any)}%` : any > 0 ? `1 in ${rounded(Math.round(1 / any))}` : "None";
  };
  const shown = "harm" in data.dataset ? rounded : chance;
  picker.hidden = false;
  picker.addEventListener("change", event => {
    const slot = event.target.selectedIndex - 1, worth = row => weeks[row.dataset.hotspot][slot];
    table.dataset.shift = slot < 0 ? "" : `${data.dataset.heading} (${event.target.value})`;
    table.classList.toggle("by-shift", slot >= 0);
    if (slot < 0) {
      [caption, heading, ...cells.values()].forEach(cell => cell.remove());
      body.append(...rows);
      return;
    }
    caption.textContent = `In order for ${event.target.value} shift`;
    table.prepend(caption);
    table.tHead.rows[0].append(heading);
    for (const [row, cell] of cells) {
      cell.textContent = shown(worth(row));
      row.append(cell);
    }
    body.append(...[...rows].sort((one, other) => worth(other) - worth(one)));
  });
})();
