<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">
<siteinfo><base>https://en.wikibooks.org/wiki/Main_Page</base></siteinfo>
<page>
<title>Chess Opening Theory/1. e4/1...e5</title>
<revision><text>{{Position|Open game}}
== 1...e5 ==
'''Black''' takes the [[w:Centre|centre]].&lt;ref&gt;A book&lt;/ref&gt;
{| class="x"
|}</text></revision>
</page>
</mediawiki>
