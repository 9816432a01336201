/** The password goes from the browser to Firebase Auth. The function sees only the ID token. */
export function signInPage(apiKey: string): string {
  const emulator = process.env.FIREBASE_AUTH_EMULATOR_HOST;
  const api = `${emulator ? `http://${emulator}/` : 'https://'}identitytoolkit.googleapis.com`;
  const signInUrl = `${api}/v1/accounts:signInWithPassword?key=${encodeURIComponent(apiKey)}`;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>Sign in</title>
<style>body { font: 1rem system-ui; max-width: 20rem; margin: 4rem auto } form, label { display: grid; gap: .5rem }</style>
<h1>Sign in</h1>
<form id="in" method="post">
  <label>Email <input name="email" type="email" autocomplete="username" required></label>
  <label>Password <input name="password" type="password" autocomplete="current-password" required></label>
  <button>Sign in</button>
  <p role="alert"></p>
</form>
<form method="post" action="sign-out"><button>Sign out</button></form>
<script type="module">
  const post = (url, body) =>
    fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });

  async function signIn(fields) {
    const answer = await post(${JSON.stringify(signInUrl)}, { ...fields, returnSecureToken: true });
    const { idToken, error } = await answer.json();
    if (!idToken) throw new Error('Firebase Auth refused the sign-in: ' + (error?.message ?? 'it needs a second factor'));
    const session = await post('session', { idToken });
    if (!session.ok) throw new Error(await session.text());
    location.assign('./');
  }

  document.forms.in.addEventListener('submit', (event) => {
    event.preventDefault();
    signIn(Object.fromEntries(new FormData(event.target))).catch((error) => {
      document.querySelector('[role=alert]').textContent = error.message;
    });
  });
</script>
`;
}
