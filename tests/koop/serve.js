// Serves the GeoJSON files of the working directory as ArcGIS FeatureServers, and prints the port.
const Koop = require("@koopjs/koop-core");

const koop = new Koop({ logLevel: "error" });
koop.register(require("@koopjs/provider-file-geojson"), { dataDir: "." });
const server = koop.server.listen(0, "127.0.0.1", () => console.log(server.address().port));
