const search = document.getElementById("search");
if (search) {
  const kind = document.getElementById("kind");
  const cases = [...document.querySelectorAll(".case")].map((node) => ({ node, text: node.textContent.toLowerCase() }));
  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const { node, text } of cases) {
      node.hidden = !node.dataset.kind.startsWith(kind.value) || !words.every((word) => text.includes(word));
    }
    document.getElementById("count").value = cases.filter(({ node }) => !node.hidden).length + " of " + cases.length;
  };
  search.form.addEventListener("input", filter);
  search.form.addEventListener("submit", (event) => event.preventDefault());
  filter();
}

for (const button of document.querySelectorAll("[data-markdown]")) {
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(button.dataset.markdown);
      button.textContent = "Copied";
    } catch {
      button.textContent = "The browser refused; report.md has this table";
    }
  });
}
