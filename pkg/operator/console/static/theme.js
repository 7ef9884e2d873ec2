// This runs before the page is drawn, so that a dark room gets no white flash.
document.documentElement.dataset.theme = localStorage.getItem("belay-theme") ?? "";

document.addEventListener("click", (event) => {
  if (event.target.id !== "theme") return;
  const root = document.documentElement.dataset;
  const present = root.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.theme = present === "dark" ? "light" : "dark";
  localStorage.setItem("belay-theme", root.theme);
});
