// Takes files out of a drop.

const OWN = "application/x-embryokit";

// A picture of this page would otherwise come back as a new embryo.
document.ondragstart = (event) => event.dataTransfer.setData(OWN, "own");

export function onDrop(listener) {
  const isWelcome = ({ dataTransfer: { types } }) => types.includes("Files") && !types.includes(OWN);
  document.ondragover = (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", isWelcome(event));
  };
  document.ondragleave = () => document.body.classList.remove("dragging");
  document.ondrop = async (event) => {
    event.preventDefault();
    document.body.classList.remove("dragging");
    if (isWelcome(event)) listener(...(await filesOf(event.dataTransfer)));
  };
}

async function filesOf(dataTransfer) {
  const items = [...dataTransfer.items].filter((item) => item.kind === "file");
  const dropped = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const files = [];
  let note = "";
  for (const [entry, file] of dropped) {
    if (!entry?.isDirectory) files.push(file);
    else {
      for (const inner of await entriesOf(entry)) {
        if (inner.isDirectory) note = "Folders within a folder are not searched: drop them one by one.";
        else {
          const found = await new Promise((resolve, reject) => inner.file(resolve, reject));
          files.push(new File([found], `${entry.name}/${inner.name}`));
        }
      }
    }
  }
  return [files, note];
}

async function entriesOf(folder) {
  const reader = folder.createReader();
  const entries = [];
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    entries.push(...some);
  }
  return entries.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}
