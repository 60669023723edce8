// Fills the page and connects its controls.

byId("summary").textContent = report.summary;
report.notes.forEach((note) => add(byId("notes"), "span", note));
fillLists();
listenForSearches();

byId("level").value = !ops.length ? "segments" : ops.length > 150 ? "main" : "all";
byId("level").disabled = !ops.length;
byId("level").onchange = changeLevel;
byId("zoom").oninput = () => keepingSight(resize);
window.onresize = () => keepingSight(resize);

keepingSight(() => {
  draw();
  // A wide graph shrinks to fit, as far as its text stays legible.
  byId("zoom").value = Math.max(0.7, Math.min(1, (byId("view").clientWidth - 30) / view.size.width));
  resize();
});
