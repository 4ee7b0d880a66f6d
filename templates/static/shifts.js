// Orders the list by one shift of the week, and shows what that shift is worth in place of the period's figures.
(() => {
  const picker = document.getElementById("shift");
  if (!picker) return;
  const data = document.getElementById("shift-data"), weeks = JSON.parse(data.textContent);
  const table = data.nextElementSibling, body = table.tBodies[0], rows = [...body.rows];
  const heading = Object.assign(document.createElement("th"), { scope: "col", textContent: data.dataset.heading });
  const cells = new Map(rows.map(row => [row, document.createElement("td")]));
  picker.hidden = false;
  picker.addEventListener("change", event => {
    const slot = event.target.selectedIndex - 1, worth = row => weeks[row.dataset.hotspot][slot];
    table.classList.toggle("by-shift", slot >= 0);
    if (slot < 0) {
      [heading, ...cells.values()].forEach(cell => cell.remove());
      body.append(...rows);
      return;
    }
    table.tHead.rows[0].append(heading);
    for (const [row, cell] of cells) {
      cell.textContent = worth(row).toLocaleString("en", { maximumSignificantDigits: 2 });
      row.append(cell);
    }
    body.append(...[...rows].sort((one, other) => worth(other) - worth(one)));
  });
})();
