// Asks for this page again with the browser key, and writes the answer in place of this document.
// The request is synchronous so that the page arrives while the document is still being parsed. The
// browser then treats it as any other: it goes to an anchor, and restores the scroll and fields on Back.
try {
  const request = new XMLHttpRequest();
  request.open("GET", location.href, false);
  request.setRequestHeader("Charter-Browser-Key", localStorage.getItem("charter_browser_key") ?? "none");
  request.send();
  if (!request.getResponseHeader("Content-Type")?.startsWith("text/html")) {
    throw new Error(`the server answered ${request.status}`);
  }
  if (request.responseURL !== location.href.split("#")[0]) {
    history.replaceState(null, "", request.responseURL);
  }
  document.write(request.responseText);
} catch (error) {
  document.write('<title>Charter</title><p role="alert"></p>');
  document.querySelector("p").textContent =
    `This page could not be loaded: ${error.message}. The console needs its server, and this site's storage. Reload to try again.`;
}
