#include "render/latex.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/nowide/utf/utf.hpp>

#include "support/text.hpp"

namespace incompat::detail {
namespace {

// Each word of these lists is a character, and then its LaTeX. All of it is in LaTeX's kernel and its default fonts.
constexpr std::string_view kLatexInText =
    R"(&\& %\% $\$ #\# _\_ {\{ }\} \\textbackslash{} ~\textasciitilde{} ^\textasciicircum{} )"
    R"(<\textless{} >\textgreater{} |\textbar{} [{[} *{*} `{`} "\texttt{\char34} ß\ss{} æ\ae{} Æ\AE{} )"
    R"(œ\oe{} Œ\OE{} ø\o{} Ø\O{} ł\l{} Ł\L{} ı\i{} –-- —--- ‐- ‑- ‘{`} ’' “{``} ”'' …\ldots{} §\S{} )"
    R"(¿{?`} ¡{!`} ΑA ΒB ΕE ΖZ ΗH ΙI ΚK ΜM ΝN ΟO ΡP ΤT ΧX)";
constexpr std::string_view kLatexInMath =
    R"(α\alpha β\beta γ\gamma δ\delta ε\varepsilon ϵ\epsilon ζ\zeta η\eta θ\theta ϑ\vartheta ι\iota )"
    R"(κ\kappa λ\lambda μ\mu ν\nu ξ\xi π\pi ϖ\varpi ρ\rho ϱ\varrho σ\sigma ς\varsigma τ\tau υ\upsilon )"
    R"(φ\varphi ϕ\phi χ\chi ψ\psi ω\omega Γ\Gamma Δ\Delta Θ\Theta Λ\Lambda Ξ\Xi Π\Pi Σ\Sigma Υ\Upsilon )"
    R"(Φ\Phi Ψ\Psi Ω\Omega οo µ\mu Ω\Omega ∆\Delta ×\times ÷\div ±\pm ∓\mp ·\cdot ⋅\cdot ∗\ast ∘\circ )"
    R"(•\bullet ⊙\odot ⊗\otimes ⊕\oplus −- ≤\leq ≥\geq ≠\neq ≈\approx ≡\equiv ∼\sim ∝\propto ≪\ll ≫\gg )"
    R"(∞\infty ∂\partial ∇\nabla ∑\Sigma ∏\Pi ∫\int √\surd ∈\in ∉\notin ⊂\subset ⊆\subseteq ∩\cap )"
    R"(∪\cup ∅\emptyset ∀\forall ∃\exists ¬\neg ∧\wedge ∨\vee ⊥\perp ‖\| ⟨\langle ⟩\rangle )"
    R"(→\rightarrow ←\leftarrow ↔\leftrightarrow ⇒\Rightarrow ↑\uparrow ↓\downarrow ℓ\ell ★\star )"
    R"(†\dagger ‡\ddagger °^\circ ′' ½\frac12 ¼\frac14 ¾\frac34 ⁰^0 ¹^1 ²^2 ³^3 ⁴^4 ⁵^5 ⁶^6 ⁷^7 ⁸^8 )"
    R"(⁹^9 ⁺^+ ⁻^- ⁿ^n ₀_0 ₁_1 ₂_2 ₃_3 ₄_4 ₅_5 ₆_6 ₇_7 ₈_8 ₉_9 ₊_+ ₋_-)";

struct Accent {
  char command;
  std::string_view combining;
  std::string_view accented;
  std::string_view letters;  ///< one for each character of `accented`
};

constexpr std::array kAccents{
    Accent{'`', "\u0300", "ÀÈÌǸÒÙàèìǹòù", "AEINOUaeinou"},
    Accent{'\'', "\u0301", "ÁĆÉǴÍĹŃÓŔŚÚÝŹáćéǵíĺńóŕśúýź", "ACEGILNORSUYZacegilnorsuyz"},
    Accent{'^', "\u0302", "ÂĈÊĜĤÎĴÔŜÛŴŶâĉêĝĥîĵôŝûŵŷ", "ACEGHIJOSUWYaceghijosuwy"},
    Accent{'~', "\u0303", "ÃĨÑÕŨãĩñõũ", "AINOUainou"},
    Accent{'=', "\u0304", "ĀĒĪŌŪȲāēīōūȳ", "AEIOUYaeiouy"},
    Accent{'u', "\u0306", "ĂĔĞĬŎŬăĕğĭŏŭ", "AEGIOUaegiou"},
    Accent{'.', "\u0307", "ȦĊĖĠİȮŻȧċėġȯż", "ACEGIOZacegoz"},
    Accent{'"', "\u0308", "ÄËÏÖÜŸäëïöüÿ", "AEIOUYaeiouy"},
    Accent{'r', "\u030A", "ÅŮåů", "AUau"},
    Accent{'H', "\u030B", "ŐŰőű", "OUou"},
    Accent{'v', "\u030C", "ǍČĎĚǦȞǏǨĽŇǑŘŠŤǓŽǎčďěǧȟǐǰǩľňǒřšťǔž", "ACDEGHIKLNORSTUZacdeghijklnorstuz"},
    Accent{'d', "\u0323", "", ""},
    Accent{'c', "\u0327", "ÇȨĢĶĻŅŖŞŢçȩģķļņŗşţ", "CEGKLNRSTcegklnrst"},
};

/// Removes the first character of valid UTF-8, and returns it.
std::string take_character(std::string_view& text) {
  std::size_t length = 1;
  while (length < text.size() && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) ++length;
  std::string character(text.substr(0, length));
  text.remove_prefix(length);
  return character;
}

std::string with_accent(const Accent& accent, char letter) {
  const bool loses_dot = letter == 'i' && accent.command != 'd' && accent.command != 'c';
  return fmt::format("\\{}{{{}{}}}", accent.command, loses_dot ? "\\" : "", letter);
}

std::string code_in_brackets(const std::string& character) {
  auto start = character.begin();
  return fmt::format("[U+{:04X}]", boost::nowide::utf::utf_traits<char>::decode(start, character.end()));
}

std::map<std::string, std::string> all_latex_commands() {
  std::map<std::string, std::string> commands{{"\u00A0", "~"}};
  for (const auto& [list, around] : {std::pair{kLatexInText, ""}, {kLatexInMath, "$"}}) {
    for (const std::string& word : split(list, ' ')) {
      std::string_view rest = word;
      const std::string character = take_character(rest);
      commands[character] = fmt::format("{0}{1}{0}", around, rest);
    }
  }
  for (const Accent& accent : kAccents) {
    std::string_view rest = accent.accented;
    for (const char letter : accent.letters) commands[take_character(rest)] = with_accent(accent, letter);
  }
  return commands;
}

}  // namespace

const std::map<std::string, std::string>& latex_commands() {
  static const std::map<std::string, std::string> commands = all_latex_commands();
  return commands;
}

std::string latex_text(std::string_view text) {
  const std::string valid = printable(text);
  std::string result;
  for (std::string_view rest = valid; !rest.empty();) {
    const std::string character = take_character(rest);
    const auto accent =
        std::ranges::find_if(kAccents, [&](const Accent& one) { return rest.starts_with(one.combining); });
    const char letter = lower(character)[0];
    if (accent != kAccents.end() && letter >= 'a' && letter <= 'z') {
      result += with_accent(*accent, character[0]);
      rest.remove_prefix(accent->combining.size());
    } else if (const auto command = latex_commands().find(character); command != latex_commands().end()) {
      result += command->second;
    } else {
      // The braces keep a bracket at the start of a row from being read as an argument of the line break before it.
      result += character.size() == 1 ? character : "{" + code_in_brackets(character) + "}";
    }
  }
  return result;
}

std::string latex_comment(std::string_view text) {
  const std::string valid = printable(text);
  std::string result = "% ";
  for (std::string_view rest = valid; !rest.empty();) {
    const std::string character = take_character(rest);
    result += character.size() == 1 ? character : latex_text(character);
  }
  return result + "\n";
}

}  // namespace incompat::detail
