// Tests single sign-on against oidc-provider, a certified OpenID Connect provider, with a sign-in
// page that asks only for a name.
import assert from "node:assert/strict";
import { generateKeyPairSync, sign } from "node:crypto";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";
import { hydrated, inspect, journey, open, press, sees, site } from "./harness.js";

const { OTHER_SITE, INVITATION, PART } = process.env;
const verified = (email, ...groups) => ({ email, email_verified: true, groups });
const people = {
  ada: verified("ada@example.com", "leads"),
  bo: verified("bo@example.com", "staff"),
  guest: verified("guest@example.com"),
  outsider: verified("eve@example.com.evil.test", "leads"),
  claimant: { email: "ada@example.com", email_verified: false, groups: ["leads"] },
  namesake: verified("ada@example.com", "staff"),
};

// These claims imitate the ones that other providers put into their ID tokens.
const tokenClaims = {
  auth0: { updated_at: "2026-01-02T03:04:05.678Z" },
  zitadel: { aud: ["project", "modelrunner"], azp: "modelrunner" },
  misdirected: { aud: ["project", "modelrunner"], azp: "another" },
  unlisted: { aud: ["elsewhere", "modelrunner"], azp: "modelrunner" },
  entra: { _claim_names: { groups: "src1" }, _claim_sources: { src1: { endpoint: `${OTHER_SITE}/groups` } } },
};
for (const who of Object.keys(tokenClaims)) people[who] = verified(`${who}@example.com`, ...(who === "entra" ? [] : ["staff"]));
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

function withTokenClaims(token) {
  const [header, payload] = token.split(".");
  const claims = JSON.parse(Buffer.from(payload, "base64url"));
  const signed = `${header}.${Buffer.from(JSON.stringify({ ...claims, ...tokenClaims[claims.sub] })).toString("base64url")}`;
  return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
}

const provider = new Provider(OTHER_SITE, {
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  clients: [{ client_id: "modelrunner", client_secret: "the-client-secret", redirect_uris: [`${site}/sign-in/oidc/callback`] }],
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
});
provider.use(async (context, next) => {
  if (context.path === "/favicon.ico") context.status = 204;
  if (!context.path.startsWith("/interaction/")) return next();
  context.body = '<!DOCTYPE html><form method="post"><input name="who" aria-label="Who"><button>Enter</button></form>';
  if (context.method === "GET") return;
  const accountId = new URLSearchParams(await text(context.req)).get("who");
  const grant = new provider.Grant({ accountId, clientId: "modelrunner" });
  grant.addOIDCScope("openid email profile");
  const result = accountId ? { login: { accountId }, consent: { grantId: await grant.save() } } : { error: "access_denied" };
  context.redirect(await provider.interactionResult(context.req, context.res, result));
});
provider.use(async (context, next) => {
  await next();
  if (context.body?.id_token) context.body.id_token = withTokenClaims(context.body.id_token);
});
const listening = provider.listen(9400);

async function enter(page, who, link = "Continue with Example ID") {
  await page.getByRole("link", { name: link }).click();
  await page.getByLabel("Who").fill(who);
  await press(page, "Enter");
  await page.waitForURL((url) => url.origin === site);
  await hydrated(page);
}

const account = async (page) => (await (await page.request.get("/api/v1/me")).json()).account;

await journey(async (first, visitor) => {
  const arrive = async (who, path = "/archive?q=x") => {
    const page = await visitor();
    await open(page, path);
    await enter(page, who);
    return page;
  };
  await sees(await arrive("bo"), "no admin yet");

  if (PART === "groups") {
    await open(first, "/");
    assert.equal(await first.getByLabel("Password").count(), 0);
    assert.equal((await first.request.post("/sign-in", { form: { name: "ada", password: "any-password-at-all" } })).status(), 403);
    const callback = first.waitForRequest(/callback/);
    await enter(first, "ada");
    assert.equal((await account(first)).role, "admin");
    const bo = await arrive("bo");
    assert.deepEqual([bo.url(), (await account(bo)).role], [`${site}/archive?q=x`, "member"]);
    await sees(await arrive("outsider"), "verified e-mail address at example.com");
    await sees(await arrive("claimant"), "email_verified is not true");
    for (const who of ["auth0", "zitadel"]) assert.equal((await account(await arrive(who))).role, "member");
    await sees(await arrive("misdirected"), "its azp is not client_id");
    await sees(await arrive("unlisted"), "not a trusted audience");
    await sees(await arrive("entra"), "too many groups");
    await sees(await arrive(""), "access_denied");
    const guest = await arrive("guest");
    await sees(guest, "in no group");
    await inspect(guest, "sign-on-refused");
    assert.equal((await account(await arrive("namesake"))).role, "member");

    // The provider's response for someone else is refused, even in a browser that has begun to sign
    // in.
    await guest.request.get("/sign-in/oidc", { maxRedirects: 0 });
    await guest.goto((await callback).url());
    await sees(guest, "was not begun here");
    people.bo = verified("renamed@example.com", "leads");
    assert.deepEqual(await account(await arrive("bo")), { ...(await account(bo)), name: "bo@example.com", role: "admin" });
  } else {
    const ada = await arrive("ada", INVITATION);
    assert.equal((await account(ada)).role, "admin");
    await open(ada, "/settings");
    await press(ada, "Make an invitation link");
    await open(first, await ada.innerText("#secret"));
    await inspect(first, "sign-on-invitation");
    await first.getByLabel("Name").fill("robin");
    await first.getByLabel("Password").fill("correct-horse-battery");
    await Promise.all([first.waitForURL(`${site}/`), press(first, "Continue")]);
    const refused = await arrive("outsider");
    await refused.getByLabel("Name").fill("robin");
    await refused.getByLabel("Password").fill("correct-horse-battery");
    await Promise.all([refused.waitForURL(`${site}/`), press(refused, "Sign in")]);
    await open(first, "/settings");
    await enter(first, "bo", "Use Example ID for this account");
    assert.equal((await account(await arrive("bo"))).name, "robin");
    assert.equal((await account(await arrive("guest"))).role, "member");
  }
}, { expectedErrors: /status of (40[134]|503)/ });
listening.close();
listening.closeAllConnections();
