FROM node:22-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-slim
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY --from=build /app/config /app/config
RUN ln -s /app/dist/src/cli/main.js /usr/local/bin/poolwright
# The image's own "node" user, by number, so that runAsNonRoot can verify it.
USER 1000
WORKDIR /home/node
ENTRYPOINT ["poolwright"]
CMD ["run"]
