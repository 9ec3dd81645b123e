// What `generate.mjs` makes its expressions from.

const words = (text) => text.trim().split(/\s+/);
const strings = (list) => list.map((text) => JSON.stringify(text));
const lines = (text) => text.trim().split(/\s*\n\s*/);

export const VALUES = {
  text: strings([
    "",
    "a",
    "abc",
    "héllo €",
    "😀x",
    "\ud83d",
    "a\0b",
    "\ufeffa",
    "a b+c&d=e",
    "~!'()*%",
    "ÿ",
    "bc",
  ]),
  coded: strings([
    "",
    "YQ",
    "YQ==",
    "YQ=",
    "YWJj",
    "YW Jj\n",
    "-_+/",
    "Y",
    "YQ==YQ==",
    "!YWI",
    "00ff",
    "0f0",
    "aBzz",
    "YR",
  ]),
  encoding: [
    ...strings(words("utf8 UTF-8 hex base64 base64url latin1 binary ascii utf16le ucs2 nope")),
    "undefined",
  ],
  index: words("0 0 1 1 2 3 5 8 99 -1 -3 1.5 NaN undefined"),
  byte: words("0 65 97 98 99 127 128 130 159 160 169 172 187 191 195 216 220 226 237 239 240 254 255"),
  bytes: [
    "[]",
    "[$byte]",
    "[$byte,$byte,$byte]",
    "[$byte,$byte,$byte,$byte,$byte,$byte,$byte,$byte]",
    "[239,187,191,97]",
  ],
  buffer: ["Buffer.from($bytes)", "Buffer.from('abcabc€')", "Buffer.from('xxabcdefgh').subarray(2)"],
  number: words("0 1 -1 127 128 255 256 -129 65535 1.9 -1.9 2**31 -(2**31) 2**40+5 NaN '7'"),
  big: words("0n -1n 258n 2n**63n 2n**64n -(2n**63n)"),
  kind: words("UInt8 Int8 Uint16LE Int16BE UInt32BE Int32LE FloatLE DoubleBE"),
  wide: words("IntLE IntBE UIntLE UintBE"),
  bigkind: words("BigInt64LE BigUInt64BE BigUint64LE"),
  label: strings(words("utf-8 UTF8 utf-8 utf-16le utf-16be latin1 iso-8859-2 koi8-r nope")),
  algorithm: strings(
    words(
      "md5 sha1 SHA256 sha-256 RSA-SHA256 sha224 sha384 sha512 sha512-256 sha3-256 sha3-512 ripemd160 no",
    ),
  ),
  url: [
    "$scheme+$host+$path+$tail",
    "$scheme+$host+$path+$tail",
    "$path+$tail",
    ...strings(words("mailto:a@b.test data:,a%20b blob:https://a.test/1 file:///a/../b")),
  ],
  scheme: strings(words("http:// HTTPS:// https:// ws:// ftp:// app:// http: http:\\\\ //")),
  host: strings([
    "a.test",
    "Ü.test:443",
    "u:p@a.test:80",
    "é ü@a.test",
    "[::1]:8080",
    "0x7f.1",
    "a b",
    "a.test:99999",
    "xn--bcher-kva.test",
  ]),
  path: strings(["", "/", "/a/../b/./c", "/a b/é", "/%7e%zz", "/a^b|c{d}`", "\\a\\b", "/a//b/%2e%2e/"]),
  tail: strings(["", "?", "#", "?a=1&b=2#c", "?q=é '\"<", "#a b`", "?a=b+c%20d&a"]),
  base: strings(
    words("http://a.test http://u:p@a.test:81/a/b?q#h https://a.test/a/b/ //a.test /a/b a/b file:///a/b"),
  ),
  target: strings([
    "",
    ...words(
      ". .. c ../c/. ../../../c /c/../d ?x #y //b.test https://b.test/../c http://a.test mailto:a@b.test",
    ),
  ]),
  part: words("protocol username password host hostname port pathname search hash href"),
  setting: strings([
    "",
    "https",
    "b.test",
    "b.test:81",
    "443",
    "8x",
    "/x y",
    "?z=1",
    "#h",
    "é",
    "http://c.test/?n=1",
  ]),
  query: [
    ...strings(["", "?a=1&b=2&a=3", "a&=b&&c==", "b=%zz+%C3%A9&a=%ff", "??a"]),
    "{a:1,b:[2,3]}",
    "[['b',1],['a',2]]",
    "[[1]]",
    "new Map([['a',$text]])",
  ],
  name: strings(["a", "b", "", "c"]),
  value: lines(`
    1n
    [1,,3]
    {a:{b:[new Date(5)]}}
    Object.assign([1],{x:2})
    JSON.parse('{"__proto__":1}')
    new (class A{x=1;get y(){}})
    {get a(){return 1}}
    /a/gi
    new Set([1,{}])
    new Map([[{},2]])
    Object('s')
    Buffer.from('ab')
    new Float64Array([1.5])
    new DataView(new ArrayBuffer(2))
    new RangeError('no',{cause:1})
    Object.assign(new Error('no'),{name:'Odd',x:1})
    {f(){}}
    Symbol()
    new WeakMap
    Promise.resolve()
    new URL('http://a.test')`),
};

export const TEMPLATES = lines(String.raw`
  Buffer.from($text,$encoding)
  Buffer.from($coded,'base64')
  Buffer.from($coded,'hex')
  Buffer.byteLength($text,$encoding)
  Buffer.byteLength($coded,'base64')
  $buffer.toString($encoding)
  $buffer.toString('hex',$index,$index)
  $buffer.slice($index,$index)
  $buffer.indexOf($text,$index)
  $buffer.lastIndexOf($text,$index)
  $buffer.includes($byte,$index)
  $buffer.fill($text,$index,$index)
  $buffer.compare($buffer,$index)
  [$buffer.equals($buffer),Buffer.compare($buffer,$buffer)]
  Buffer.concat([$buffer,$buffer],$index)
  Buffer.alloc($index,$text,$encoding)
  Buffer.from(new Uint8Array($bytes).buffer,$index,$index)
  Buffer.from($value)
  b=$buffer,[b.write($text,$index,$encoding),b]
  b=$buffer,[b.write($text,$index,$index),b]
  b=$buffer,[$buffer.copy(b,$index,$index,$index),b]
  $buffer.read$kind($index)
  $buffer.read$wide($index,$index)
  $buffer.read$bigkind()
  b=Buffer.alloc(9),[b.write$kind($number,$index),b]
  b=Buffer.alloc(9),[b.write$wide($number,1,$index),b]
  b=Buffer.alloc(8),[b.write$bigkind($big),b]
  $buffer.swap16()
  $buffer.swap64()
  b=Buffer.from('ab'),b.slice(1)[0]=0,[b,Buffer.isBuffer(b.map(x=>x)),b instanceof Uint8Array,b.constructor.name,b+'']
  b=Buffer.alloc(9000),b.write('ab',4351),[b.indexOf('ab'),b.lastIndexOf('ab'),b.indexOf('ba'),b.indexOf('ab',4352)]
  [require('buffer').isUtf8($buffer),require('node:buffer').Buffer===Buffer,Buffer.isEncoding($encoding)]
  atob($coded)
  btoa($text)
  new TextEncoder().encode($text)
  b=new Uint8Array($index),[new TextEncoder().encodeInto($text,b),b]
  d=new TextDecoder($label),[d.encoding,d.decode(new Uint8Array($bytes))]
  new TextDecoder('utf-8',{fatal:true,ignoreBOM:!$index}).decode($buffer)
  d=new TextDecoder($label),$bytes.map(b=>d.decode(Uint8Array.of(b),{stream:true})).join('')+d.decode()
  d=new TextDecoder,[d.decode($buffer,{stream:true}),d.decode($buffer,{stream:true}),d.decode()]
  d=new TextDecoder('shift_jis'),[[130],[160,130],[162]].map(b=>d.decode(new Uint8Array(b),{stream:true}))
  u=new URL($url),[u,u.origin,u.protocol,u.username,u.password,u.host,u.port,u.pathname,u.search,u.hash]
  new URL($url,'https://b.test/x/y?z')
  [URL.canParse($url),URL.parse($url,$url)]
  u=new URL('http://u:p@a.test:8/p?q=1#f'),p=u.searchParams,u.$part=$setting,[u,[...p]]
  u=new URL('https://a.test/'+$tail),u.searchParams.append($name,$text),u.searchParams.delete($name),[u.search,u]
  require('url').parse($url,!$index,!$index)
  require('url').format({protocol:$scheme.slice(0,4),hostname:$host,port:$byte,auth:$name,pathname:$path,query:{a:[1,$name],b:null},hash:$name})
  [require('url').domainToASCII($host),require('node:url').URL===URL]
  p=new URLSearchParams($query),[p+'',p.size,[...p],p.get($name),p.getAll($name),p.has($name,'1')]
  p=new URLSearchParams($query),p.set($name,$text),p.sort(),[p+'',[...p.keys()],[...p.values()]]
  new URLSearchParams().append('a')
  v=$value,c=structuredClone(v),[c===v,c.constructor.name,String(c),c.cause,c instanceof Map||c instanceof Set?[...c]:Object.entries(c)]
  v={m:new Map},v.m.set(v,v),v.a=v.b=[],c=structuredClone(v),[c.m.get(c)===c,c.a===c.b,c.a===v.a]
  b=new ArrayBuffer(4),c=structuredClone([new Uint8Array(b,1),b],{transfer:[b]}),[b.byteLength,c[0].buffer===c[1],c[0]]
  o=[],queueMicrotask(()=>o.push(1)),Promise.resolve().then(()=>o.push(2)).then(()=>o)
  queueMicrotask($text)
  e=new DOMException('no','AbortError'),[e+'',e.code,e instanceof Error]
  [URL,URLSearchParams].map(f=>[f.name,f.length,f.prototype[Symbol.toStringTag]])
  require('crypto').createHash($algorithm).update($text).update($buffer).digest('hex')
  require('node:crypto').createHmac($algorithm,$text.repeat(50)).update($text).digest('base64')
  require('crypto').createHash('md5').update($coded,'base64').copy().digest($encoding)
  require('crypto').createHash('md5').update($value).digest('hex')
  h=require('crypto').createHash('md5'),h.digest(),h.digest()
  require('crypto').hash('sha1',$text)
  require('crypto').timingSafeEqual($buffer,$buffer)
  require('crypto').randomBytes($index).length
  require('crypto').randomInt($index,$index)*0+1
  require('crypto').randomInt(4,5)
  crypto.getRandomValues($value).length
  crypto.getRandomValues(new Uint8Array(65537))
  /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}/.test(crypto.randomUUID())
  crypto.subtle.digest($algorithm,$buffer).then(d=>new Uint8Array(d).subarray(0,4))
  crypto.subtle.digest({name:'SHA-1'},new ArrayBuffer(1)).then(d=>Buffer.from(d).toString('hex'))
  Buffer.from("é€").toString("base64")
  Buffer.from("eyJhIjoxfQ","base64url").toString()
  Buffer.concat([Buffer.from("00ff","hex"),Buffer.alloc(1)]).toString("hex")
  new URL("../b?x=1 2#h","https://Example.test:443/a/c/").href
  String(new URLSearchParams({q:"a&b c",é:"1"}))
  [...new TextEncoder().encode("é")].concat(new TextDecoder().decode(new Uint8Array([226,130,172])),atob(btoa("hi")))
  structuredClone(new Map([[1,new Date(5)]])).get(1).getTime()
  require("crypto").createHash("sha256").update("abc").digest("hex")
  require("node:crypto").createHmac("sha1","key").update("abc").digest("base64")
  new Date("March 7, 2031 10:00 UTC").toISOString()
  "Crème".normalize("NFD").replace(/\p{M}/gu,"")
  [require('url').resolve($base,$target),require('url').resolve($base,$target),require('url').resolve($base,$path+$tail)]
`);
