import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../model/problems.js";
import { signIn } from "./daemon.js";

interface SignInProps {
  /** The page can be read without a token, and a control asked for one. */
  readonly optional: boolean;
  readonly onClose: () => void;
}

/** A dialog, so that it is in sight wherever the page was scrolled to. */
export function SignIn({ optional, onClose }: SignInProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [failure, setFailure] = useState<string>();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();
  const submit = (event: SubmitEvent & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    setFailure(undefined);
    const token = String(new FormData(event.currentTarget).get("token")).trim();
    signIn(token).then(close, (error) => setFailure(messageOf(error)));
  };
  return (
    <dialog ref={dialog} class="card sign-in" aria-label="Sign in" onClose={onClose}>
      <form onSubmit={submit}>
        <label for="token">
          {optional ? "Nothing was changed: controls need the daemon's" : "This daemon needs its"}{" "}
          <code>server.token</code>.
        </label>
        <input id="token" name="token" type="password" autocomplete="current-password" required />
        {failure && (
          <p class="bad" role="alert">
            Not signed in: {failure}.
          </p>
        )}
        <div class="tools">
          <button type="submit">Sign in</button>
          {optional && (
            <button type="button" onClick={close}>
              Cancel
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
