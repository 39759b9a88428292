import { byId } from "./dom.js";

let signingIn = null;

function signIn() {
  signingIn ??= new Promise((resolve, reject) => {
    if (sessionStorage.getItem("token")) byId("sign-in-note").textContent = "That token was refused. Try again.";
    byId("sign-in").onclose = () => {
      const token = byId("token").checkValidity() && byId("token").value.trim();
      byId("token").value = "";
      signingIn = null;
      if (token) resolve(sessionStorage.setItem("token", token));
      else reject(new Error("This server needs a token."));
    };
    byId("sign-in").showModal();
  });
  return signingIn;
}

// POSTs `body`, a form or JSON, if there is one. Paths are relative, so the page also works under a proxy's prefix.
export async function call(path, body) {
  const token = sessionStorage.getItem("token");
  const isForm = body instanceof FormData;
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { ...(!isForm && { "Content-Type": "application/json" }), ...(token && { Authorization: `Bearer ${token}` }) },
    body: isForm ? body : body && JSON.stringify(body),
  }).catch(() => {
    throw new Error(`The server cannot be reached${isForm ? ", or an attached file has changed" : ""}.`);
  });
  if (response.status === 401) return signIn().then(() => call(path, body));
  if (response.headers.get("Content-Type") === "image/png") return response.blob();
  const content = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(content.detail ?? content.reason ?? `The server answered ${response.status}.`);
  return content;
}
