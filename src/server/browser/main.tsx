import { render } from "preact";
import "./charts/theme.css";
import "./dashboard.css";
import "./pools.css";
import { App } from "./app.js";

render(<App />, document.body.appendChild(document.createElement("div")));
