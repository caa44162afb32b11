import { hasToken, keepToken } from "./daemon.js";

export function SignIn({ onDone }: { onDone: () => void }) {
  const submit = (event: SubmitEvent & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    keepToken(String(new FormData(event.currentTarget).get("token")).trim());
    onDone();
  };
  return (
    <form class="notice tools" onSubmit={submit}>
      <label for="token">
        {hasToken() ? "The daemon did not accept that token. Enter" : "This daemon needs"} its <code>server.token</code>
        :
      </label>
      <input id="token" name="token" type="password" autocomplete="current-password" pattern="[ -~]+" required />
      <button type="submit">Sign in</button>
    </form>
  );
}
