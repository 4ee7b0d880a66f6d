// Turns the static map into an interactive one. Positions are metres right and down from the grid's north-west corner.
// Text from the data is only ever set as text, never as HTML.
(() => {
  "use strict";
  const find = (selector) => document.querySelector(selector);
  const data = JSON.parse(find("#map-data").textContent);
  const form = find("#layers");
  const at = (x, y) => L.latLng(-y, x);
  const box = ([left, top, right, bottom]) => L.latLngBounds(at(left, top), at(right, bottom));

  // Where a pin's head may stand, from its tip: upright first, then leaning, then on a longer tail.
  const LEANS = [16, 34, 52].flatMap((length) => [0, 1, -1, 2, -2, 3, -3, 4].map((eighths) =>
    L.point(Math.sin(eighths * Math.PI / 4), -Math.cos(eighths * Math.PI / 4)).multiplyBy(length)));

  function element(tag, text) {
    return Object.assign(document.createElement(tag), { textContent: text });
  }

  // Each line of a path is "M", a start, and then steps.
  function parse(path) {
    return path.split("M").slice(1).map((line) => {
      const numbers = line.match(/-?\d+/g).map(Number);
      const points = [];
      for (let i = 0, x = 0, y = 0; i < numbers.length; i += 2) {
        points.push(at((x += numbers[i]), (y += numbers[i + 1])));
      }
      return points;
    });
  }

  // Out of the archive, as in a mail, the link would lead nowhere.
  if (!location.pathname.includes("/archive/")) find("#current")?.remove();

  find("#map").hidden = form.hidden = false;
  const frame = box(data.frame);
  const map = L.map("map", {
    crs: L.CRS.Simple, minZoom: -14, maxZoom: Math.log2(320 / data.cell), zoomSnap: 0, maxBounds: frame.pad(1),
    attributionControl: false, scrollWheelZoom: false,
  }).fitBounds(frame);
  const firstZoom = map.getZoom();
  const closeZoom = Math.max(firstZoom, Math.log2(55 / data.cell));
  map.setMinZoom(firstZoom - 0.5);
  map.createPane("shading").style.zIndex = 300;
  L.control.scale().addTo(map);
  // The wheel scrolls the page until the reader has chosen the map.
  map.on("focus", () => map.scrollWheelZoom.enable()).on("blur", () => map.scrollWheelZoom.disable());

  // The background is read from the static map, so that the page holds it once.
  const lines = {};
  const draw = (layer) => {
    lines[layer] = parse(find(`.still .${layer}`).getAttribute("d"));
    L.polyline(lines[layer], { className: `line ${layer}`, interactive: false, smoothFactor: 0.4 }).addTo(map);
  };
  const cover = (className, layer) => {
    const around = frame.pad(20);
    const corners = [around.getNorthWest(), around.getNorthEast(), around.getSouthEast(), around.getSouthWest()];
    const holes = parse(find(`.still .${layer}`).getAttribute("d"));
    if (holes.length) L.polygon([corners, ...holes], { className, fillOpacity: 1, interactive: false }).addTo(map);
  };
  ["minor", "major", "borders"].forEach(draw);
  cover("veil", "focus");
  cover("outside", "land");
  ["land", "focus", "excluded", "below"].forEach(draw);

  const images = [find(".still image").getAttribute("href"), ...data.shadings];
  const shading = L.imageOverlay(images[0], box(data.raster), { pane: "shading" }).addTo(map);
  const shapes = L.layerGroup().addTo(map);
  const places = L.polyline([], { className: "line places", interactive: false, smoothFactor: 0 }).addTo(map);
  const labels = L.layerGroup().addTo(map);

  const hotspots = data.hotspots.map((hotspot) => {
    const row = find(`[data-hotspot="${hotspot.id}"]`);
    const centre = at(hotspot.x, hotspot.y);
    const shape = L.polygon(parse(hotspot.path), { className: "line hotspots" }).addTo(shapes);
    const icon = L.divIcon({ className: "pin", html: element("span", hotspot.rank), iconSize: [20, 20], iconAnchor: [10, 26] });
    const pin = L.marker(centre, { icon, title: row.cells[1].firstChild.textContent, zIndexOffset: -hotspot.rank });
    const whole = { ...hotspot, row, centre, shape, pin };
    shape.on("click", (event) => {
      L.DomEvent.stopPropagation(event);
      select(whole);
    });
    pin.on("click", () => select(whole));
    pin.on("keydown", ({ originalEvent: event }) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      select(whole);
    });
    const show = (event) => {
      event.preventDefault();
      form.elements.hotspots.checked = true;
      showLayers();
      map.setView(centre, Math.max(map.getZoom(), closeZoom), { animate: false });
      select(whole);
      find("#map").scrollIntoView({ block: "nearest" });
    };
    row.addEventListener("click", show);
    find(`#hotspot-${hotspot.id} header a`).addEventListener("click", show);
    return whole;
  });

  function select(chosen) {
    for (const { row, shape } of hotspots) {
      row.ariaCurrent = row === chosen.row ? "true" : null;
      shape.getElement().classList.toggle("selected", row === chosen.row);
    }
    find("#list").scrollTop = chosen.row.offsetTop - find("#list").clientHeight / 3;
    // The top of the list may have left the window. On a phone it lies below the map, which stays put.
    if (chosen.row.getBoundingClientRect().top < 0) chosen.row.scrollIntoView({ block: "nearest" });
    const [, place, expected, range] = chosen.row.cells;
    const shift = chosen.row.closest("table").dataset.shift;
    const content = document.createElement("div");
    content.append(
      element("b", `${chosen.rank}. ${place.firstChild.textContent}`),
      element("span", shift
        ? `${shift}: ${chosen.row.lastElementChild.textContent}`
        : `${expected.textContent} expected (${range.textContent})`),
      Object.assign(element("a", "See its card"), { href: place.firstChild.getAttribute("href") }),
    );
    map.openPopup(content, chosen.centre, { offset: [0, -16], maxWidth: 240 });
  }

  function addName(text, position, angle, className) {
    const html = element("span", text);
    html.style.rotate = `${angle}rad`;
    const icon = L.divIcon({ className: `name ${className}`, html, iconSize: [0, 0] });
    L.marker(position, { icon, interactive: false, keyboard: false, zIndexOffset: -5000 }).addTo(labels);
  }

  // Pins come first; then each street gets one name, on a stretch where it fits and covers no other.
  function showLabels() {
    labels.clearLayers();
    const scale = 2 ** map.getZoom();
    const near = scale * data.cell > 24;
    const zoomed = map.getZoom() > firstZoom + 0.7;
    const screen = L.bounds([30, 20], map.getSize().subtract([30, 20]));
    const taken = [];
    find("#map").classList.toggle("near", near);
    hotspots.forEach(({ pin, centre }, index) => {
      const first = index < data.firstPins, tip = map.latLngToContainerPoint(centre);
      const wanted = form.elements.hotspots.checked && (zoomed || first);
      const free = (offset) => taken.every((other) => tip.add(offset).distanceTo(other) > 20);
      // A first pin leans aside where another is in its way. A later one waits for the reader to zoom in.
      const offset = wanted && (first ? LEANS.find(free) : LEANS.slice(0, 1).find(free));
      if (!offset) return pin.remove();
      const style = pin.addTo(map).getElement().style;
      style.margin = `${offset.y - 10}px 0 0 ${offset.x - 10}px`;
      style.setProperty("--lean", `${Math.atan2(offset.x, -offset.y)}rad`);
      style.setProperty("--tail", `${offset.distanceTo([0, 0]) - 8}px`);
      taken.push(tip.add(offset));
    });
    if (!near) {
      const written = [];
      for (const [name, x, y] of data.districts) {
        const middle = map.latLngToContainerPoint(at(x, y)), half = [3.3 * name.length, 7];
        const room = L.bounds(middle.subtract(half), middle.add(half));
        if (written.some((other) => other.overlaps(room))) continue;
        written.push(room);
        addName(name, at(x, y), 0, "district-name");
      }
    }
    const named = new Set([""]);
    for (const layer of near ? ["major", "minor"] : zoomed || lines.focus.length ? ["major"] : []) {
      lines[layer].forEach((line, index) => {
        const name = data.names[layer][index];
        if (named.has(name)) return;
        const points = line.map((point) => map.latLngToContainerPoint(point));
        const pieces = points.slice(1).map((end, i) => L.LineUtil.clipSegment(points[i], end, screen)).filter(Boolean);
        const length = pieces.reduce((sum, [a, b]) => sum + a.distanceTo(b), 0);
        if (length < 7 * name.length) return;
        for (const [a, b] of pieces.slice(pieces.length >> 2)) {
          const middle = a.add(b).divideBy(2);
          const angle = Math.atan((b.y - a.y) / (b.x - a.x)) || 0;
          const step = L.point(Math.cos(angle), Math.sin(angle)).multiplyBy(1.4 * name.length);
          const covered = [-2, -1, 0, 1, 2].map((k) => middle.add(step.multiplyBy(k)));
          if (covered.some((point) => taken.some((other) => point.distanceTo(other) < 24))) continue;
          taken.push(...covered);
          named.add(name);
          addName(name, map.containerPointToLatLng(middle), angle, "");
          break;
        }
      });
    }
  }

  function showLayers() {
    const shade = form.elements.shading.selectedIndex;
    images[shade] ? shading.setUrl(images[shade]).addTo(map) : shading.remove();
    document.querySelectorAll(".legend").forEach((legend, index) => (legend.hidden = index !== shade));
    form.elements.hotspots.checked ? shapes.addTo(map) : (shapes.remove(), map.closePopup());
    const kind = form.elements.places?.selectedIndex;
    places.setLatLngs(kind ? parse(data.places[kind - 1]) : []);
    find("#places-key").hidden = !kind;
    find("#places-key span").textContent = form.elements.places?.value;
    showLabels();
  }

  const home = L.control({ position: "topleft" });
  home.onAdd = () => {
    const bar = L.DomUtil.create("div", "leaflet-bar");
    const link = bar.appendChild(Object.assign(element("a", "⌂"), { href: "#", title: "Show the whole map", role: "button" }));
    L.DomEvent.on(link, "click dblclick", L.DomEvent.stop).on(link, "click", () => map.closePopup().fitBounds(frame));
    return bar;
  };
  home.addTo(map);
  find("#shift")?.addEventListener("change", () => map.closePopup());
  const all = find("#all");
  if (all) {
    all.hidden = false;
    find("#list").classList.add("cut");
    all.addEventListener("click", () => (find("#list").classList.remove("cut"), all.remove()));
  }
  form.addEventListener("change", showLayers);
  map.on("moveend", showLabels);
  showLabels();
})();
