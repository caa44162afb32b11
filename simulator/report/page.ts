import { readFileSync } from "node:fs";
import { packagePath } from "../package-path.js";
import type { ReportData } from "./data.js";

const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

/** One HTML file that makes no request. Users' text reaches it only as JSON, which the page shows as text. */
export function reportPage(data: ReportData): string {
  const bundled = (file: string): string => readFileSync(packagePath("dist/simulator/report/browser", file), "utf8");
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<link rel="icon" href="data:,">
<title>Poolwright simulation</title>
<style>${bundled("main.css")}</style>
</head>
<body>
<noscript>This report draws its charts with JavaScript.</noscript>
<script id="data" type="application/json">${JSON.stringify(data).replaceAll("<", "\\u003c")}</script>
<script>${bundled("main.js")}</script>
</body>
</html>
`;
}
