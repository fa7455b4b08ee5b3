type Members = Record<string, unknown>;

function isObject(value: unknown): value is Members {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Spreads out the references and alternatives of a JSON Schema's nodes. */
function formsOf(nodes: unknown[], root: unknown): Members[] {
  const forms = new Set(nodes.filter(isObject));
  for (const { $ref, allOf, anyOf, oneOf } of forms) {
    const keys = typeof $ref === "string" && $ref.startsWith("#") ? $ref.split("/").slice(1) : undefined;
    const target = keys?.reduce((node, key) => (isObject(node) ? node[key] : undefined), root);
    for (const form of [target, allOf, anyOf, oneOf].flat().filter(isObject)) forms.add(form);
  }
  return [...forms];
}

/** Returns a value less the members, at any depth, that its schema lacks. An open object that names no member keeps them all. */
export function declared(value: unknown, root: unknown, nodes = [root]): unknown {
  const forms = formsOf(nodes, root);
  if (forms.length === 0) return value;
  if (Array.isArray(value)) {
    const items = forms.map((form) => form.items);
    return value.map((item) => declared(item, root, items));
  }
  if (!isObject(value)) return value;
  const properties = forms.flatMap((form) => (isObject(form.properties) ? Object.entries(form.properties) : []));
  if (properties.length === 0 && !forms.some((form) => form.additionalProperties === false)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, member]) => {
      const own = properties.filter(([key]) => key === name).map(([, node]) => node);
      return own.length > 0 ? [[name, declared(member, root, own)]] : [];
    }),
  );
}

/** Returns the arguments less a working folder that the schema does not name. */
export function withoutFolder(input: object, schema: unknown): object {
  const named = formsOf([schema], schema).flatMap((form) => Object.keys(form.properties ?? {}));
  // Charter ignores case and punctuation in these names.
  const isFolder = (name: string) => /^(cwd|workdir|workingdir(ectory)?)$/.test(name.toLowerCase().replace(/[^a-z]/g, ""));
  return Object.fromEntries(Object.entries(input).filter(([name]) => named.includes(name) || !isFolder(name)));
}
